// Buttons that take a chart or a table out of the page.
const labels = document.body.dataset;

function tools(...buttons) {
  const bar = Object.assign(document.createElement("p"), { className: "tools" });
  for (const [textContent, onclick] of buttons) {
    bar.append(Object.assign(document.createElement("button"), { type: "button", textContent, onclick }));
  }
  return bar;
}

async function saveChart(title, spec, view, format) {
  const params = spec.params?.map(({ name }) => ({ name, value: view.signal(name) }));
  const whole = { ...spec, ...(params && { params }), title, background: "#fff", width: 2 * spec.width, height: 1.6 * spec.height };
  const copy = (await vegaEmbed(document.createElement("div"), whole, { mode: "vega-lite" })).view;
  Object.assign(document.createElement("a"), { href: await copy.toImageURL(format, format === "png" ? 2 : 1), download: `${title}.${format}` }).click();
}

function offerChart(plot, spec, view) {
  plot.after(tools(...["png", "svg"].map((format) => [format.toUpperCase(), () => saveChart(plot.getAttribute("aria-label"), spec, view, format)])));
}

// A spreadsheet would run a text that starts like a formula, and would join cells after a quote.
function cellText(cell) {
  const words = cell.innerText.replace(/\s+/g, " ").trim().replace(/^−(?=\d)/, "-");
  return /^[=+\-@"]/.test(words) && !/^[+-][\d,.]+%?$/.test(words) ? `'${words}` : words;
}

function copyTable(table, button) {
  const line = (row) => [...row.cells].map((cell) => cellText(cell) + "\t".repeat(cell.colSpan - 1)).join("\t");
  const box = Object.assign(document.createElement("textarea"), { value: [...table.rows].map(line).join("\n") });
  button.after(box);
  box.select();
  // Unlike navigator.clipboard, this also works in a notebook's frame.
  if (document.execCommand("copy")) button.textContent = labels.copied;
  box.remove();
  button.focus();
  button.onblur = () => (button.textContent = labels.copy);
}

for (const table of all("table.list, table.confusion, table.heat")) {
  (table.closest(".scroll") ?? table).after(tools([labels.copy, ({ target }) => copyTable(table, target)]));
}
