const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);

async function draw(element, spec) {
  const options = { actions: false, renderer: "svg", tooltip: false, mode: "vega-lite" };
  return (await vegaEmbed(element, spec, options)).view;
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

  positionInput.oninput = update;
  ratioInput.oninput = byId("best").onclick = () => move(slider.ratios[ratioInput.value].best, ratioInput.value);
  byId("reset").onclick = () => move(slider.own_position, slider.own_ratio);
  update();
  return (view) => {
    curve = view;
    update();
  };
}

for (const button of all("[data-open]")) {
  button.onclick = () => {
    const [[tree], [root, ...rest]] = [all(".tree"), all(".tree details")];
    root.open = true;
    for (const node of rest) node.open = button.dataset.open === "true";
    tree.classList.remove("outline");
    tree.classList.toggle("outline", tree.parentElement.scrollWidth > tree.parentElement.clientWidth);
  };
}

for (const node of all(".tree summary")) {
  const show = () => node.parentElement.nextElementSibling.scrollIntoView({ block: "nearest", inline: "nearest" });
  node.onclick = () => setTimeout(show); // The box opens after this event.
}

// In a notebook's frame, a link to an anchor would load the notebook's own address.
for (const link of location.href === "about:srcdoc" ? all('a[href^="#"]') : []) {
  link.onclick = (event) => {
    event.preventDefault();
    const section = byId(link.getAttribute("href").slice(1));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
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
