// Runs the steps that `program.py` wrote. As in `expression/operations.py`, null is a blank.
const ON_FILLED = {
  add: (terms) => terms.reduce((sum, term) => sum + term),
  subtract: ([a, b]) => a - b,
  multiply: ([a, b]) => a * b,
  divide: ([a, b]) => a / b,
  remainder: ([a, b]) => a % b,
  "<": ([a, b]) => a < b,
  "<=": ([a, b]) => a <= b,
  ">": ([a, b]) => a > b,
  ">=": ([a, b]) => a >= b,
  equals: ([value, ...choices]) => choices.includes(value),
  not: ([test]) => !test,
  abs: ([x]) => Math.abs(x),
  exp: ([x]) => Math.exp(x),
  least: (values) => Math.min(...values),
  greatest: (values) => Math.max(...values),
  is_finite: ([x]) => Number.isFinite(x),
};

function chosen(wanted, args) {
  for (let at = 0; wanted !== null && at + 1 < args.length; at += 2) {
    if (args[at] === wanted) return args[at + 1];
  }
  return args.at(-1);
}

const ON_ANY = {
  constant: (_, value) => value,
  and: (tests) => (tests.includes(false) ? false : tests.includes(null) ? null : true),
  or: (tests) => (tests.includes(true) ? true : tests.includes(null) ? null : false),
  is_blank: ([value]) => value === null,
  first_filled: (values) => values.find((value) => value !== null) ?? null,
  case: (args) => chosen(true, args),
  switch: ([wanted, ...args]) => chosen(wanted, args),
};

// A test is a list of levels for each branch, a threshold, or null for a split on being blank.
function leafOf([splits, leaves], inputs) {
  let node = 0;
  while (node in splits) {
    const [input, firstChild, blankBranch, test] = splits[node];
    const x = inputs[input];
    const branch = x === null ? -1
      : Array.isArray(test) ? test.findIndex((levels) => levels.includes(x))
      : Number(x > (test ?? Infinity));
    node = firstChild + (branch < 0 ? blankBranch : branch);
  }
  return leaves[node];
}

function ensembleScores([start, firstOutputs, trees], inputs) {
  const scores = [...start];
  trees.forEach((tree, at) => {
    leafOf(tree, inputs).forEach((value, offset) => (scores[firstOutputs[at] + offset] += value));
  });
  return scores;
}

function run(program, fields) {
  const [values, scores] = [[], []];
  const operations = {
    ...ON_ANY,
    field: (_, [column, part]) => fields.get(column)[part] ?? null,
    ensemble: (inputs, [at, output]) => (scores[at] ??= ensembleScores(program.ensembles[at], inputs))[output],
  };
  for (const [op, places, data] of program.steps) {
    const args = places.map((at) => values[at]);
    values.push(op in operations ? operations[op](args, data) : args.includes(null) ? null : ON_FILLED[op](args));
  }
  return Object.fromEntries(Object.entries(program.outputs).map(([name, at]) => [name, values[at]]));
}

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function fieldOf({ type, value }) {
  if (value === "") return [];
  return type.startsWith("date") ? [...value.split(/\D/), 0].map(Number) : [Number(value)];
}

function sentences(answer, { classes, positive, words }) {
  const say = (entry, values) => words[entry].replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const amount = (x) => x.toLocaleString("en-US", Math.abs(x) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
  const percent = (p) => (p < 0.0005 ? "<0.1%" : p > 0.9995 ? ">99.9%" : `${(100 * p).toFixed(1)}%`);
  if (answer.prediction === null) return [words.none];
  if (!classes.length) {
    const { prediction, prediction_low: low, prediction_high: high } = answer;
    return [amount(prediction), ...(low === undefined ? [] : [say("interval", { low: amount(low), high: amount(high) })])];
  }
  const decided = classes.findIndex(([label]) => label === answer.prediction);
  const [, name, column] = classes[positive ?? decided];
  const decision = positive === null ? say("class", { name }) : words[decided === positive ? "flagged" : "cleared"];
  return [say("chance", { name, chance: percent(answer[column]) }), decision, ...("score" in answer ? [say("score", answer)] : [])];
}

async function connectCase(form) {
  const [data, output] = [dataOf(form), form.querySelector("output")];
  let program, before;

  function update(isKept) {
    const fields = new Map(all("[data-column]", form).map((input) => [input.dataset.column, fieldOf(input)]));
    const answer = run(program, fields);
    const [main, ...rest] = sentences(answer, data);
    if (isKept) before = main;
    if (before !== main) rest.push(data.words.before.replace("{answer}", () => before));
    output.replaceChildren(Object.assign(document.createElement("strong"), { textContent: main }), ` ${rest.join(" · ")}`);
    output.dataset.answer = JSON.stringify(answer);
  }

  program = await unpacked(data.program);
  form.oninput = () => update(false);
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => setTimeout(update, 0, true); // The fields change after this event.
  byId("keep-case").onclick = () => update(true);
  update(true);
}
