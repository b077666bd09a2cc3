// Gathers what was typed, and lays out the answer. `answerFor` comes from the next script.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
// Counts the changes, so that an answer to earlier values is dropped when it arrives.
let version = 0;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function mark(field, text, kind) {
  field.dataset.mark = kind;
  field.querySelector(".mark").textContent = text;
  field.querySelector(".value").setAttribute("aria-invalid", kind === "fault");
}

function forget(why) {
  version += 1;
  const wasShown = one("#result").hasChildNodes() || one("#state").textContent;
  one("#result").replaceChildren();
  one("#state").textContent = wasShown ? why : "";
}

function stretch(className, start, end, top = 100) {
  const bar = element("i", { className });
  bar.style.left = `${(100 * start) / top}%`;
  bar.style.width = `${(100 * (Math.min(end, top) - start)) / top}%`;
  return bar;
}

// A rare event gets a shorter scale, or everything would lie at its start.
function scale([low, least, most, high], zones) {
  const farthest = Math.max(high, ...zones.map(([, start, end]) => (end < 100 ? end : start)));
  const top = [10, 20, 50, 100].find((end) => 1.2 * farthest <= end) ?? 100;
  const label = (text, end, offset = 0) => {
    const span = element("span", {}, text);
    span.style[end] = `min(${(100 * offset) / top}%, 100% - 8em)`;
    return span;
  };
  const rows = zones.map(([name, start, end]) => {
    const [words, side] = end < 100 ? [`up to ${end}%`, "right"] : [`from ${start}%`, "left"];
    return element("div", {}, stretch("zone", start, end, top), label(`${name} ${words}`, side));
  });
  const place = () => stretch("place", least, most, top);
  // Beside the interval: at an end of the scale, it would read as a chance of 0% or 100%.
  const name = label("This patient", ...(low + high > top ? ["right", top - low] : ["left", high]));
  return [
    element("div", {}, stretch("interval", low, high, top), place(), name),
    ...rows,
    element("div", { className: "axis" }, label("0%", "left"), label(`${top}%`, "right")),
    ...(least === most ? [place()] : []),
  ];
}

function show(view) {
  one("#result").replaceChildren(one("#layout").content.cloneNode(true));
  Object.assign(one("#answer"), { textContent: view.sentence, className: view.wary ? "wary" : "" });
  one("#notices").textContent = view.notices ?? "";
  if (view.chance) {
    const [, least, most] = view.chance.places.map(Math.round);
    one("#chance").textContent = view.chance.text;
    one("#interval").textContent = view.chance.interval;
    one("#hundred").textContent = view.chance.hundred;
    all(".chance use").forEach((person, number) => {
      person.classList.add(number < least ? "with" : number < most ? "perhaps" : "without");
    });
    one("#scale").append(...scale(view.chance.places, view.zones));
  } else one("#figures").remove();
  for (const [name, percent, text] of view.classes ?? []) {
    const bar = element("i");
    bar.style.width = `${percent}%`;
    const cells = [element("th", { scope: "row" }, name), element("td", {}, text), element("td", {}, bar)];
    one("#classes").append(element("tr", {}, ...cells));
  }
  if (view.classes?.length) one("#answer").after(one("#classes"));
  for (const [heading, text] of view.facts) one("#facts").append(element("dt", {}, heading), element("dd", {}, text));
  one("#details").innerHTML = view.details ?? ""; // escaped by the server
}

async function ask() {
  forget("");
  const asked = version;
  const fields = all(".field[data-column]");
  const valueOf = (field) => (field.querySelector(".unknown:checked") ? null : field.querySelector(".value").value);
  one("#state").textContent = "Working…";
  try {
    const reply = await answerFor(Object.fromEntries(fields.map((field) => [field.dataset.column, valueOf(field)])));
    if (asked !== version) return;
    for (const field of fields) {
      const found = reply.marks.find((remark) => remark.field === field.dataset.column);
      mark(field, found?.text ?? "", found?.kind ?? "");
    }
    one("#state").textContent = reply.state;
    if (reply.view) show(reply.view);
    (one("[aria-invalid=true]") ?? one("#answer"))?.focus();
  } catch (error) {
    if (asked === version) one("#state").textContent = error.message;
  }
}

// Heads every printed page.
function stamp() {
  const id = one("#id")?.value.trim();
  one("#printed-id").textContent = id ? `${one("[for=id]").textContent}: ${id}` : "";
  one("#printed-on").textContent = `Printed on ${new Date().toLocaleDateString("en-GB", { dateStyle: "long" })}`;
}

one("#patient")?.addEventListener("submit", (event) => {
  event.preventDefault();
  stamp();
  ask();
});

one("#patient")?.addEventListener("input", ({ target }) => {
  const field = target.closest(".field");
  const box = field.querySelector("input.unknown");
  if (target === box && box.checked) field.querySelector(".value").value = "";
  else if (box && target !== box) box.checked = false;
  mark(field, "", "");
  forget("A value has changed. Ask for the answer again.");
});

one("#patient")?.addEventListener("reset", () => {
  for (const field of all(".field")) mark(field, "", "");
  one("#printed-id").textContent = "";
  forget("");
});

addEventListener("beforeprint", stamp);
// The Back button must not bring a patient back.
addEventListener("pagehide", () => {
  for (const form of all("form")) form.reset();
});
