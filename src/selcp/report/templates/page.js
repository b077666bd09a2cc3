const all = (selector) => [...document.querySelectorAll(selector)];
const [sections, boxes] = [all("details"), all("input[data-table]")];

// Cells with no value go last, in either direction.
function compare(first, second, sign) {
  const [noFirst, noSecond] = [first, second].map((cell) => cell.textContent === "–");
  if (noFirst || noSecond) return noFirst - noSecond;
  if (!("value" in first.dataset)) {
    return sign * first.textContent.localeCompare(second.textContent, "en", { numeric: true });
  }
  const [a, b] = [first, second].map((cell) => Number(cell.dataset.value.replace("inf", "Infinity")));
  return sign * ((a > b) - (a < b));
}

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  const cell = (row) => row.cells[header.cellIndex];
  body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b), sign)));
}

// A whole id comes first, then a row's number. A number is never looked for inside others.
function matching(rows, query) {
  const text = (cell) => cell.textContent.toLowerCase();
  const byId = rows.filter((row) => text(row.cells[0]) === query);
  if (byId.length) return byId;
  const number = query.match(/^(?:row\s*)?(\d+)$/);
  if (number) return rows.filter((row) => row.dataset.row === number[1]);
  return rows.filter((row) => [...row.cells].some((cell) => text(cell).includes(query)));
}

function filter(box) {
  const rows = [...document.getElementById(box.dataset.table).tBodies[0].rows];
  const query = box.value.trim();
  const found = new Set(query ? matching(rows, query.toLowerCase()) : rows);
  for (const row of rows) row.hidden = !found.has(row);
  const total = `${rows.length.toLocaleString("en")} row${rows.length === 1 ? "" : "s"}`;
  document.getElementById(`${box.dataset.table}-count`).textContent = query
    ? `Filtered by “${query}”: ${found.size.toLocaleString("en")} of ${total}`
    : total;
}

// What the reader opened and typed is kept with the history entry, for Back.
function remember() {
  const state = { open: sections.map((section) => section.open), queries: boxes.map((box) => box.value) };
  history.replaceState(state, "");
}

function openTarget() {
  const target = sections.find((section) => `#${section.id}` === location.hash);
  if (target) target.open = true;
}

for (const header of all(".sortable th")) header.addEventListener("click", () => sortBy(header));
boxes.forEach((box, index) => {
  box.value = history.state?.queries[index] ?? "";
  filter(box);
  box.addEventListener("input", () => {
    filter(box);
    remember();
  });
});
sections.forEach((section, index) => {
  section.open = history.state?.open[index] ?? section.open;
  section.addEventListener("toggle", remember);
});
openTarget();
addEventListener("hashchange", openTarget);

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...closed, ...sections.filter((section) => !section.open)];
  for (const section of closed) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of closed.splice(0)) section.open = false;
});

const overflow = new ResizeObserver((entries) => {
  for (const { target } of entries) target.classList.toggle("more", target.scrollWidth > target.clientWidth + 1);
});
for (const region of all(".scroll")) overflow.observe(region);
