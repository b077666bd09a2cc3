// Sends what was typed, and shows what comes back. Every figure is the server's.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
// Counts the changes, so that an answer to earlier values is dropped when it arrives.
let version = 0;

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

function valueOf(field) {
  const control = field.querySelector(".value");
  return field.querySelector(".unknown:checked") ? null : control.value;
}

async function post(address, body) {
  const response = await fetch(address, { method: "POST", body, cache: "no-store" }).catch(() => {
    throw new Error("The server does not answer. Is selcp still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  const causes = refusal?.detail.map((fault) => fault.msg).join("; ");
  throw new Error(`No answer: ${causes ?? response.statusText}.`);
}

async function ask() {
  forget("");
  const asked = version;
  const fields = all(".field");
  const patient = Object.fromEntries(fields.map((field) => [field.dataset.column, valueOf(field)]));
  one("#state").textContent = "Working…";
  try {
    const reply = await (await post("answer", JSON.stringify({ patients: [patient] }))).json();
    if (asked !== version) return;
    if (reply.model_id !== document.body.dataset.model) {
      throw new Error("The server now has another model. Reload this page.");
    }
    for (const field of fields) {
      const found = reply.marks.find((remark) => remark.field === field.dataset.column);
      mark(field, found?.text ?? "", found?.kind ?? "");
    }
    one("#state").textContent = reply.state;
    one("#result").innerHTML = reply.result; // escaped by the server
    (one("[aria-invalid=true]") ?? one("#answer"))?.focus();
  } catch (error) {
    if (asked === version) one("#state").textContent = error.message;
  }
}

async function scoreFile() {
  const [file] = one("#table").files;
  const state = one("#table-state");
  state.textContent = "Working…";
  try {
    if (file.size > Number(one("#table").dataset.most)) {
      throw new Error("The file is too large. Split it, or use selcp predict.");
    }
    const extension = file.name.toLowerCase().match(/\.(xls[xmb]?|ods|parquet|sav|dta)$/)?.[1];
    const response = await post(`workbook/${extension ?? "csv"}`, file);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await response.blob());
    link.download = "scored.xlsx";
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    state.textContent = decodeURIComponent(response.headers.get("selcp-summary"));
  } catch (error) {
    state.textContent = error.message;
  }
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target === one("#batch")) scoreFile();
  else ask();
});

document.addEventListener("input", ({ target }) => {
  const field = target.closest(".field");
  if (!field) {
    one("#table-state").textContent = "";
    return;
  }
  const box = field.querySelector("input.unknown");
  if (target === box && box.checked) field.querySelector(".value").value = "";
  else if (box && target !== box) box.checked = false;
  mark(field, "", "");
  forget("A value has changed. Ask for the answer again.");
});

document.addEventListener("reset", () => {
  for (const field of all(".field")) mark(field, "", "");
  one("#table-state").textContent = "";
  forget("");
});

// The Back button must not bring a patient back.
addEventListener("pagehide", () => {
  for (const form of all("form")) HTMLFormElement.prototype.reset.call(form);
});
