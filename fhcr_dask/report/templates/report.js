// Each figure is drawn at the width that it has, and again when that changes.
const specs = JSON.parse(document.getElementById("specs").textContent);
const theme = JSON.parse(document.getElementById("theme").textContent);

async function draw(canvas) {
  const room = canvas.clientWidth;
  if (!room || canvas.dataset.drawn == room) return;
  const spec = structuredClone(specs[canvas.dataset.figure]);
  const width = canvas.closest(".wide") ? Math.min(room, spec.width + 40) : room;
  if (spec.projection) spec.height *= Math.min(width / spec.width, 1);
  Object.assign(spec, { width, autosize: { type: "fit-x", contains: "padding" } });
  const config = structuredClone(theme);
  config.legend.labelLimit = room - 55;
  if (room < 400) config.legend.labelExpr = "split(datum.label, ' / ')"; // the links get a line of their own
  await vegaEmbed(canvas, spec, { config, renderer: "svg", actions: false, ast: true });
  canvas.dataset.drawn = room;
}

const sizes = new ResizeObserver((changes) => changes.forEach((change) => draw(change.target)));
document.querySelectorAll(".canvas").forEach((canvas) => sizes.observe(canvas));

// A section shows the group that has the option just chosen, and as many of its other choices as can be.
function choose(section, key, option) {
  const menus = [...section.querySelectorAll("select")];
  const groups = [...section.querySelectorAll(".group")].map((node) => [node, JSON.parse(node.dataset.choice)]);
  const kept = (choice) => menus.filter((menu) => choice[menu.dataset.key] === menu.value).length;
  const fitting = groups.filter(([node, choice]) => (key ? choice[key] === option : !node.hidden));
  if (!fitting.length) return;
  const [shown, chosen] = fitting.reduce((best, next) => (kept(next[1]) > kept(best[1]) ? next : best));
  for (const menu of menus) {
    menu.disabled = !(menu.dataset.key in chosen);
    if (!menu.disabled) menu.value = chosen[menu.dataset.key];
  }
  // A print holds one group of every test or block: the one that is most like the chosen one.
  const whole = menus.find((menu) => "printedWhole" in menu.dataset)?.dataset.key;
  const printed = new Map();
  for (const group of groups) {
    const rival = printed.get(group[1][whole]);
    if (!rival || kept(group[1]) > kept(rival[1])) printed.set(group[1][whole], group);
  }
  for (const [node, choice] of groups) {
    node.hidden = node !== shown;
    node.classList.toggle("printed", node.hidden && printed.get(choice[whole])[0] === node);
  }
}

// One choice holds for every section, and its menu stays under the reader's hand as those above change size.
const sections = document.querySelectorAll("section");
sections.forEach((section) => choose(section));
document.addEventListener("change", ({ target }) => {
  const [before, option] = [target.getBoundingClientRect().top, target.value];
  sections.forEach((section) => choose(section, target.dataset.key, option));
  scrollBy(0, target.getBoundingClientRect().top - before);
});
