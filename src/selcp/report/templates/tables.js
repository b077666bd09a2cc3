const asNumber = (text) => Number(text.replace(/^[<>]|%$/g, "").replace("∞", "Infinity") || NaN);

function compare(first, second) {
  const [a, b] = [asNumber(first), asNumber(second)];
  if (Number.isNaN(a) || Number.isNaN(b)) return first.localeCompare(second, "en", { numeric: true });
  return (a > b) - (a < b);
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const text = (row) => row.cells[header.cellIndex].textContent;
    body.append(...[...body.rows].sort((a, b) => sign * compare(text(a), text(b))));
  });
}

for (const box of document.querySelectorAll("input[data-table]")) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const row of document.getElementById(box.dataset.table).tBodies[0].rows) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
}
