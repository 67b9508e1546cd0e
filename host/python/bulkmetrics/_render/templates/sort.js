// A click on a heading sorts its table by that column, and a second click reverses the order.
for (const heading of document.querySelectorAll("thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replace(/^[[<]|,(?=\d)/g, ""));
    // Undefined numbers come last in either order.
    const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b));
    const byText = (a, b) => sign * text(a).localeCompare(text(b), undefined, { numeric: true });
    const body = heading.closest("table").tBodies[0];
    body.append(...[...body.rows].sort(heading.classList.contains("number") ? byNumber : byText));
  });
}
