// What the accessible structure lacks: the text as laid out, and tables with their spans filled in.
() => {
  const clean = (element) => element.innerText.replace(/\s+/g, " ").trim();

  function gridOf(rows) {
    const grid = rows.map(() => []);
    rows.forEach((row, y) => {
      let x = 0;
      for (const cell of row.cells) {
        if (!cell.checkVisibility()) continue;
        while (grid[y][x] !== undefined) x++;
        const text = clean(cell);
        const end = Math.min(rows.length, cell.rowSpan ? y + cell.rowSpan : rows.length);
        for (let down = y; down < end; down++)
          for (let across = 0; across < cell.colSpan; across++) grid[down][x + across] = text;
        x += cell.colSpan;
      }
    });
    return grid;
  }

  function read(table) {
    const rows = [...table.rows].filter((row) => row.cells.length && row.checkVisibility());
    const heads = (row) =>
      table.tHead ? row.parentNode === table.tHead : [...row.cells].every((c) => c.tagName === "TH" || !clean(c));
    let depth = 0;
    while (depth < rows.length && heads(rows[depth])) depth++;
    const grid = gridOf(rows);
    const width = grid.reduce((most, row) => Math.max(most, row.length), 0);
    const columns = new Set();
    for (let x = 0; x < width; x++) {
      const labels = new Set(grid.slice(0, depth).map((row) => row[x]).filter(Boolean));
      const label = [...labels].join(" ") || `column_${x + 1}`;
      let name = label;
      for (let n = 2; columns.has(name); n++) name = `${label}_${n}`;
      columns.add(name);
    }
    const name = table.caption ? clean(table.caption) : (table.getAttribute("aria-label") ?? "");
    const cells = grid.slice(depth).map((row) => Array.from({ length: width }, (_, x) => row[x] ?? null));
    return { name, columns: [...columns], cells };
  }

  const isData = (table) => table.checkVisibility() && !["presentation", "none"].includes(table.role);
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  const page = {
    title: document.title,
    base: document.baseURI,
    text: document.body?.innerText ?? "",
    tables: [...document.querySelectorAll("table")].filter(isData).map(read),
  };
  return JSON.stringify(page, wellFormed);
}
