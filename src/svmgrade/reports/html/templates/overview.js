// Sorts and filters the table of students. The page's address keeps both, so Back restores them.
const table = document.getElementById("students");
const search = document.getElementById("search");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const view = new URLSearchParams(location.hash.slice(1));
const collator = new Intl.Collator(undefined, {numeric: true});
const folded = text => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function sortRows() {
  const column = Number(view.get("sort"));
  const sign = view.get("order") === "descending" ? -1 : 1;
  for (const heading of headings) heading.removeAttribute("aria-sort");
  if (!view.has("sort") || !headings[column]) return;
  headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = row => row.cells[column].textContent;
  const value = row => isNaN(parseFloat(text(row))) ? -Number.MAX_VALUE : parseFloat(text(row));
  const compare = headings[column].classList.contains("number")
    ? (a, b) => value(a) - value(b)
    : (a, b) => collator.compare(text(a), text(b));
  table.tBodies[0].replaceChildren(...rows.toSorted((a, b) => sign * compare(a, b)));
}

function filterRows() {
  const words = folded(search.value).split(/\s+/);
  for (const row of rows) {
    const text = folded(row.textContent);
    row.hidden = !words.every(word => text.includes(word));
  }
  const shown = rows.filter(row => !row.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${rows.length} shown`;
}

function remember(changes) {
  for (const [name, value] of Object.entries(changes)) view.set(name, value);
  history.replaceState(null, "", `#${view}`);
}

for (const heading of headings) {
  heading.querySelector("button")?.addEventListener("click", () => {
    const order = heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending";
    remember({sort: heading.cellIndex, order});
    sortRows();
  });
}
search.addEventListener("input", () => {
  remember({search: search.value});
  filterRows();
});
search.value = view.get("search") ?? "";
sortRows();
filterRows();
