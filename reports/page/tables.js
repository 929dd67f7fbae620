// Sorting and filtering.

/**
 * A column of numbers starts with the largest, and one of names with the first.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
    const cellOf = (/** @type {HTMLTableRowElement} */ row) => row.cells[heading.cellIndex];
    const rows = [...table.tBodies[0].rows];
    const isNumeric = rows.every((row) => cellOf(row).dataset.value);
    const before = heading.getAttribute("aria-sort");
    const rises = before ? before === "descending" : !isNumeric;
    for (const other of table.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
    const collator = new Intl.Collator("en", { numeric: true });
    rows.sort((a, b) => {
        const [first, second] = rises ? [cellOf(a), cellOf(b)] : [cellOf(b), cellOf(a)];
        return isNumeric
            ? Number(first.dataset.value) - Number(second.dataset.value)
            : collator.compare(first.textContent ?? "", second.textContent ?? "");
    });
    for (const row of rows) table.tBodies[0].append(row);
}

for (const table of document.querySelectorAll("table")) {
    if (!table.classList.contains("sortable")) continue;
    for (const heading of table.rows[0].cells) {
        heading.replaceChildren(element("button", heading.textContent ?? ""));
        heading.addEventListener("click", () => sortBy(table, heading));
    }
}

for (const input of document.querySelectorAll("input")) {
    const table = /** @type {HTMLTableElement} */ (byId(input.dataset.filters ?? ""));
    input.addEventListener("input", () => {
        for (const row of table.tBodies[0].rows)
            row.hidden = !row.cells[0].textContent?.toLowerCase().includes(input.value.toLowerCase());
    });
}
