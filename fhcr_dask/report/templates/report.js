// Each figure is drawn at the width that it has, and again when that changes.
const specs = JSON.parse(document.getElementById("specs").textContent);
const config = JSON.parse(document.getElementById("theme").textContent);

async function draw(canvas) {
  const room = canvas.clientWidth;
  if (!room || canvas.dataset.drawn == room) return;
  const spec = structuredClone(specs[canvas.dataset.figure]);
  if (!spec.width.step) Object.assign(spec, { width: room - 10, autosize: "fit-x" });
  config.legend.labelLimit = room - 80;
  await vegaEmbed(canvas, spec, { config, renderer: "svg", actions: false, ast: true });
  canvas.dataset.drawn = room;
}

const sizes = new ResizeObserver((changes) => changes.forEach((change) => draw(change.target)));
document.querySelectorAll(".canvas").forEach((canvas) => sizes.observe(canvas));
