const byId = (id) => document.getElementById(id);
const say = (entry, values) => words[entry].replace(/\{(\w+)\}/g, (_, name) => values[name]);
const CORRECTIONS = ["drop", "id", "keep", "numeric", "categorical", "weight", "group", "time"];
const AMOUNTS = { "miss-cost": 5, capacity: 10, "min-recall": 80, threshold: 30 };
const [fit, score, exported] = ["fit", "score", "export"].map((id) => byId(id).elements);
const state = { table: null, newTable: null, run: null, corrections: new Map(), reads: 0 };

// Users' text only ever becomes a text node.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function offer(select, options, chosen = select.value) {
  select.replaceChildren(...options.map(([value, name]) => new Option(name, value, false, value === chosen)));
}

function reveal(input, isShown) {
  input.closest("label").hidden = input.disabled = !isShown;
}

async function ask(method, path, body) {
  const isOrder = method === "POST";
  const headers = isOrder ? { "Content-Type": "application/json" } : {};
  const request = { method, headers, body: isOrder ? JSON.stringify({ ...body, lang }) : body };
  const response = await fetch(path, request).catch(() => Promise.reject(Error(words.unreachable)));
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw Error(typeof answer.detail === "string" ? answer.detail : JSON.stringify(answer.detail));
  return answer;
}

const runPath = (run, last = "") => `/runs/${encodeURIComponent(run)}${last}`;
const findings = (items) => element("ul", { className: "findings" }, ...items.map(
  ([severity, ...sentences]) => element("li", { className: severity }, sentences.join(" "))));
const command = (line) => line ? [
  element("p", { className: "note" }, say("command", { folder: state.folder })), element("pre", {}, line),
] : [];

// Shows in the place `id` that the work is under way, and then its result or its error.
async function working(id, work) {
  const place = byId(id);
  place.replaceChildren(element("p", { className: "note busy" }, words.working));
  try {
    const shown = await work();
    if (shown) place.replaceChildren(...shown);
  } catch (error) {
    place.replaceChildren(findings([["serious", error.message]]));
  }
}

async function upload(input) {
  const [file] = input.files;
  if (file.size > 2 ** 30) throw Error(words["too-large"]);
  return (await ask("PUT", `/tables/${encodeURIComponent(file.name)}`, file)).name;
}

function tableFlags() {
  const reading = [...new FormData(byId("reading"))].filter(([, value]) => value !== "");
  const columns = [...state.corrections].filter(([name, flag]) => flag && name !== fit.target.value);
  return [
    ...(fit.target.value ? [["target", fit.target.value]] : []),
    ...reading.map(([flag, value]) => [flag, flag === "keep-footer" ? null : value]),
    ...columns.map(([name, flag]) => [flag, name]),
  ];
}

function columnRow(column) {
  const select = element("select", { ariaLabel: `${words.correct}: ${column.name}` });
  const options = [["", words.automatic], ...CORRECTIONS.map((flag) => [flag, words[`as-${flag}`]])];
  offer(select, options, state.corrections.get(column.name) ?? "");
  select.dataset.column = column.name;
  select.disabled = column.role === "target";
  select.onchange = () => {
    state.corrections.set(column.name, select.value);
    working("read", inspect);
  };
  const plain = (end) => (typeof end === "number" ? Number(end.toPrecision(10)) : end);
  const values = "min" in column ? `${plain(column.min)} – ${plain(column.max)}` : (column.levels ?? []).slice(0, 4).join(", ");
  const kinds = new Set([words[`kind-${column.kind}`], words[`role-${column.role.replace(" ", "-")}`]]);
  return element("tr", { className: column.role === "target" ? "picked" : "" },
    element("th", {}, column.name),
    element("td", {}, [...kinds].join(" · ")),
    element("td", { className: "number" }, column.missing.toLocaleString("en-US")),
    element("td", {}, values + (column.levels?.length > 4 ? ", …" : "")),
    element("td", {}, select));
}

async function inspect() {
  const turn = ++state.reads;
  const table = await ask("POST", "/inspect", { table: state.table, flags: tableFlags() });
  if (turn !== state.reads) return null; // A later correction is on its way.
  const focused = document.activeElement.dataset.column;
  byId("columns").tBodies[0].replaceChildren(...table.columns.map(columnRow));
  for (const select of byId("columns").querySelectorAll("select")) {
    if (select.dataset.column === focused) select.focus();
  }
  offer(fit.target, [["", words.choose], ...table.columns.map(({ name }) => [name, name])]);
  const classes = (table.target?.classes ?? []).map(String);
  offer(fit.positive, [["", words.automatic], ...classes.map((name) => [name, name])]);
  state.isBinary = classes.length === 2;
  byId("columns").hidden = byId("question").hidden = false;
  showChoices();
  const size = say("size", { name: table.name, rows: table.rows.toLocaleString("en-US"), columns: table.columns.length });
  return [element("p", {}, element("b", {}, size)), findings(table.findings)];
}

function showChoices() {
  for (const input of [fit.positive, fit.decide]) reveal(input, state.isBinary);
  reveal(fit.amount, state.isBinary && fit.decide.value);
  fit.amount.closest("label").firstChild.textContent = words[`amount-${fit.decide.value}`] ?? "";
  fit.model.querySelector("[value=scorecard]").disabled = !state.isBinary;
  for (const name of ["dialect", "source-table"]) reveal(exported[name], exported.to.value === "sql");
  reveal(score.value, score.change.value);
}

function fitFlags() {
  const [flags, rule, model] = [tableFlags(), fit.decide.value, fit.model.value];
  if (state.isBinary && fit.positive.value) flags.push(["positive", fit.positive.value]);
  if (state.isBinary && rule) {
    flags.push([rule, String(Number((fit.amount.value / (rule === "miss-cost" ? 1 : 100)).toPrecision(12)))]);
  }
  if (model) flags.push(model === "readable" ? ["readable", null] : ["model", model]);
  return flags;
}

async function follow(run) {
  const [bar, step] = byId("running").children;
  byId("cancel").onclick = () => ask("POST", runPath(run, "/cancel"));
  byId("question").hidden = byId("running").hidden = false;
  byId("start").disabled = true;
  byId("cancel").focus();
  bar.removeAttribute("value");
  try {
    for (;;) {
      const job = await ask("GET", runPath(run));
      if (job.share) bar.value = job.share;
      step.textContent = job.step;
      if (job.state === "failed") throw Error(job.messages.join("\n"));
      if (job.state === "cancelled") return [element("p", {}, words.cancelled)];
      if (job.state === "done") {
        open({ ...(await listRuns()).runs.find(({ name }) => name === run), command: job.command });
        return [];
      }
      await new Promise((wake) => setTimeout(wake, 200));
    }
  } finally {
    byId("running").hidden = true;
    byId("start").disabled = false;
    if (document.activeElement === document.body || document.activeElement === byId("cancel")) byId("start").focus();
  }
}

function open(run) {
  state.run = run.name;
  byId("run").textContent = run.name;
  byId("report").href = document.querySelector("iframe").src = runPath(run.name, "/report.html");
  byId("model").href = runPath(run.name, "/model.json");
  byId("repeat").replaceChildren(...command(run.command));
  for (const id of ["scored", "exported"]) byId(id).replaceChildren();
  reveal(score.top, run.ranks);
  byId("result").hidden = byId("use").hidden = false;
  byId("result").querySelector("h2").focus();
  byId("result").scrollIntoView();
}

async function listRuns() {
  const found = await ask("GET", "/runs");
  state.folder = found.folder;
  byId("earlier").hidden = !found.runs.length;
  byId("runs").replaceChildren(...found.runs.map((run) =>
    element("button", { onclick: () => open(run) }, `${run.name} · ${run.table} · ${run.target}`)));
  return found;
}

async function make(action, order) {
  const made = await ask("POST", runPath(state.run, `/${action}`), order);
  const link = element("a", { className: "main", href: runPath(state.run, `/${made.file}`) }, say("download", made));
  return [findings(made.messages.map((line) => ["info", line])), element("p", {}, link), ...command(made.command)];
}

function onSubmit(id, place, work) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    working(place, work);
  };
}

byId("table").onchange = ({ target: input }) => input.files.length && working("read", async () => {
  byId("columns").hidden = byId("question").hidden = true;
  state.table = await upload(input);
  state.corrections.clear();
  fit.target.value = "";
  byId("reading").reset();
  byId("reading").hidden = false;
  return inspect();
});
byId("reading").onchange = fit.target.onchange = () => working("read", inspect);
fit.decide.onchange = () => {
  fit.amount.value = AMOUNTS[fit.decide.value] ?? "";
  showChoices();
};
exported.to.onchange = score.change.onchange = showChoices;
fit.target.required = fit.amount.required = true;
onSubmit("reading", "read", inspect);
onSubmit("fit", "fitted", async () => follow((await ask("POST", "/runs", { table: state.table, flags: fitFlags() })).name));

// A new file is usually saved as the first one was.
const readingFlags = () => tableFlags().filter(([flag]) => flag in byId("reading").elements);

byId("new").onchange = ({ target: input }) => input.files.length && working("scored", async () => {
  byId("score").hidden = true;
  state.newTable = await upload(input);
  const { columns } = await ask("POST", "/inspect", { table: state.newTable, flags: readingFlags() });
  byId("carried").lastElementChild.replaceChildren(...columns.map(({ name, role }) => element("label", {},
    element("input", { type: "checkbox", name: "carry", value: name, checked: role !== "feature" }), name)));
  offer(score.change, [["", words["no-change"]], ...columns.map(({ name }) => [name, name])]);
  showChoices();
  byId("score").hidden = false;
  return [];
});
onSubmit("score", "scored", () => {
  const given = new FormData(byId("score"));
  const flags = [...readingFlags(), ...given.getAll("carry").map((name) => ["id", name]), ["reasons", given.get("reasons")]];
  if (given.get("top")) flags.push(["top", given.get("top")]);
  if (given.get("change")) flags.push(["set", `${given.get("change")}=${given.get("value")}`]);
  if (given.get("force")) flags.push(["force", null]);
  return make("predict", { table: state.newTable, flags });
});
onSubmit("export", "exported", () => make("export", { flags: [...new FormData(byId("export"))].filter(([, value]) => value) }));

showChoices();
const { running } = await listRuns();
if (running.length) working("fitted", () => follow(running.at(-1)));
document.body.classList.add("drawn");
