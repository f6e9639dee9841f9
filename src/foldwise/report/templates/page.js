const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);

async function draw(element) {
  const options = { actions: false, renderer: "svg", tooltip: false, mode: "vega-lite" };
  return (await vegaEmbed(element, dataOf(element), options)).view;
}

function showCosts(slider, position, ratio) {
  const costs = {
    model: ratio.cost * position.misses + position.alarms,
    nobody: ratio.cost * slider.positives,
    everybody: slider.positions[0].alarms,
  };
  const highest = Math.max(...Object.values(costs)) || 1;
  for (const [name, cost] of Object.entries(costs)) {
    const row = byId(`cost-${name}`);
    row.querySelector("i").style.width = `${(100 * cost) / highest}%`;
    row.lastElementChild.textContent = cost.toLocaleString("en-US", { maximumFractionDigits: 2 });
  }
  const simplest = costs.nobody <= costs.everybody ? "nobody" : "everybody";
  const saved = costs[simplest] - costs.model;
  const kind = Math.abs(saved) < 1e-9 * highest ? "equal" : saved > 0 ? "cheaper" : simplest;
  const share = `${((100 * saved) / costs[simplest]).toFixed(1)}%`;
  byId("verdict").textContent = byId("verdict").dataset[kind].replace("{share}", share);
}

function connect(slider) {
  const [positionInput, ratioInput] = [byId("position"), byId("ratio")];
  let curve;

  function update() {
    const position = slider.positions[positionInput.value];
    const ratio = slider.ratios[ratioInput.value];
    const words = { ...position.words, ...ratio.words };
    for (const element of all("[data-show]")) element.textContent = words[element.dataset.show];
    for (const leaf of all("[data-chance]")) {
      leaf.classList.toggle("flagged", Number(leaf.dataset.chance) >= position.threshold);
    }
    const isAt = (input, index) => Number(input.value) === index;
    byId("best").disabled = isAt(positionInput, ratio.best);
    byId("reset").disabled = isAt(positionInput, slider.own_position) && isAt(ratioInput, slider.own_ratio);
    positionInput.setAttribute("aria-valuetext", words.cut);
    ratioInput.setAttribute("aria-valuetext", words.ratio);
    showCosts(slider, position, ratio);
    curve?.signal("ratio", ratio.cost).signal("position", Number(positionInput.value)).runAsync();
  }

  function move(position, ratio) {
    [positionInput.value, ratioInput.value] = [position, ratio];
    update();
  }

  positionInput.oninput = ratioInput.oninput = update;
  byId("best").onclick = () => move(slider.ratios[ratioInput.value].best, ratioInput.value);
  byId("reset").onclick = () => move(slider.own_position, slider.own_ratio);
  update();
  return (view) => {
    curve = view;
    update();
  };
}

for (const button of all("[data-open]")) {
  button.onclick = () => {
    const [root, ...rest] = all(".tree details");
    root.open = true;
    for (const node of rest) node.open = button.dataset.open === "true";
  };
}

// In a notebook's frame, a link to an anchor would load the notebook's own address.
for (const link of all('a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    byId(link.getAttribute("href").slice(1)).scrollIntoView();
  };
}

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all(".fold:not([open])");
  for (const fold of folded) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of folded) fold.open = false;
});

const attachCurve = byId("slider") && connect(dataOf(byId("slider")));
for (const element of all(".plot")) {
  const view = await draw(element);
  if (element.id === "cost-curve") attachCurve(view);
}
document.body.classList.add("drawn");
