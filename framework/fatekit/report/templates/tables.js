// Search, filter and sort the long tables. Values only ever enter the page as text.
for (const figure of document.querySelectorAll(".searchable")) {
  const FIRST = 12, MORE = 50;
  const rows = JSON.parse(figure.querySelector("script").textContent);
  const search = figure.querySelector("input"), more = figure.querySelector(".more");
  const menus = [...figure.querySelectorAll("select")], heads = [...figure.querySelectorAll("th")];
  const isNumber = heads.map((head) => head.classList.contains("number"));
  let limit = FIRST;

  const matching = () => {
    const words = search.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const offered = rows.filter((row) =>
      menus.every((menu) => !menu.value || row[menu.dataset.column] === menu.value));
    if (!words.length) return offered;
    // Exact names come first, so that "T" is found among the many genes that contain a t.
    const exact = [], partial = [];
    for (const row of offered) {
      const name = row[0].toLowerCase();
      const text = row.filter((_, column) => !isNumber[column]).join(" ").toLowerCase();
      if (words.includes(name)) exact.push(row);
      else if (words.some((word) => name.includes(word)) || words.every((word) => text.includes(word))) partial.push(row);
    }
    return exact.concat(partial);
  };

  const show = () => {
    const found = matching(), body = figure.querySelector("tbody");
    body.replaceChildren();
    for (const row of found.slice(0, limit)) {
      const line = body.insertRow();
      row.forEach((value, column) =>
        Object.assign(line.insertCell(), { textContent: value, className: heads[column].className }));
    }
    figure.querySelector("output").textContent =
      `${body.rows.length} of ${found.length.toLocaleString("en")} rows`;
    more.hidden = found.length <= limit;
  };

  heads.forEach((head, column) => head.addEventListener("click", () => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = isNumber[column] ? (a, b) => a - b : new Intl.Collator("en").compare;
    // Empty cells go last in either direction.
    rows.sort((a, b) => !a[column] - !b[column] || sign * compare(a[column], b[column]));
    show();
  }));
  for (const control of [search, ...menus]) {
    control.addEventListener("input", () => { limit = FIRST; show(); });
  }
  more.addEventListener("click", () => { limit += MORE; show(); });
  show();
}
