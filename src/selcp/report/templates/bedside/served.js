// Asks the server. Every figure is its own.
"use strict";

async function post(address, body) {
  const headers = { "selcp-model": document.body.dataset.model };
  const response = await fetch(address, { method: "POST", body, headers, cache: "no-store" }).catch(() => {
    throw new Error("The server does not answer. Is selcp still running?");
  });
  if (response.ok && response.headers.get("selcp-model")) return response;
  // A proxy answers in words of its own, when selcp is down or a login has run out.
  const faults = (await response.json().catch(() => null))?.detail;
  if (!response.headers.get("selcp-model") || !Array.isArray(faults)) {
    throw new Error(`Something other than selcp answered, with status ${response.status}. Reload this page, or ask whoever runs it.`);
  }
  const causes = faults.map((fault) => fault.msg).join("; ");
  throw Object.assign(new Error(`No answer: ${causes}.`), { place: faults[0].loc });
}

async function answerFor(patient) {
  return (await post("answer", JSON.stringify({ patients: [patient] }))).json();
}

async function contentOf(chooser) {
  const [file] = chooser.files;
  if (file.size > Number(chooser.dataset.most)) throw new Error("The file is too large. Split it into smaller ones.");
  return file.arrayBuffer().catch(() => {
    chooser.value = "";
    throw new Error("The file has changed since you chose it. Choose it again.");
  });
}

async function scoreFile() {
  const state = one("#table-state");
  state.textContent = "Working…";
  try {
    const options = { sheet: one("#sheet").value, decimal: one("#decimal").value, accept_shift: one("#accept_shift").checked };
    const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value)).toString();
    const response = await post(query ? `workbook?${query}` : "workbook", await contentOf(one("#table")));
    const link = element("a", { href: URL.createObjectURL(await response.blob()), download: "scored.xlsx" });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    state.textContent = decodeURIComponent(response.headers.get("selcp-summary"));
    one("#batch").reset(); // what suited this file may not suit the next
  } catch (error) {
    state.textContent = error.message;
    if (error.place?.[0] === "query") {
      one("#reading").open = true;
      document.getElementById(error.place[1]).focus();
    }
  }
}

one("#batch").addEventListener("submit", (event) => {
  event.preventDefault();
  scoreFile();
});
one("#batch").addEventListener("input", () => (one("#table-state").textContent = ""));
addEventListener("pagehide", () => (one("#table-state").textContent = ""));
