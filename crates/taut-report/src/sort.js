const names = new Intl.Collator(undefined, { numeric: true });
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const rows = [...body.rows].map((row) => {
      const cell = row.cells[header.cellIndex];
      return { row, key: Number(cell.dataset.key), text: cell.textContent };
    });
    rows.sort((a, b) => sign * (a.key - b.key || names.compare(a.text, b.text)));
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
  });
}
