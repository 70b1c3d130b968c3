// Ages keep growing in the reader's browser, so that a page whose watcher has stopped shows it.
function showAges() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const element of document.querySelectorAll("[data-since]")) {
    const minutes = Math.max(0, Math.floor((Date.now() - Date.parse(element.dataset.since)) / 60000));
    const [count, unit] =
      minutes < 120 ? [minutes, "minute"] : minutes < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
    element.textContent = minutes ? words.format(-Math.floor(count), unit) : "just now";
    element.classList.toggle("old", minutes >= Number(element.dataset.oldAfter));
  }
}
showAges();
setInterval(showAges, 10000);

const amount = (field) => ({ field, type: "quantitative", scale: { zero: false }, title: null });
const SPECS = {
  history: {
    encoding: { x: { field: "time", type: "temporal", title: null } },
    layer: [
      { mark: { type: "area", opacity: 0.2 }, encoding: { y: amount("low"), y2: { field: "high" } } },
      { mark: { type: "line", color: "gray", strokeDash: [5, 4] }, encoding: { y: amount("tally") } },
      { mark: "line", encoding: { y: amount("estimate") } },
    ],
  },
  map: {
    mark: "point",
    projection: { type: "identity", reflectY: true },
    encoding: {
      longitude: { field: "at.0" },
      latitude: { field: "at.1" },
      size: { ...amount("at.2"), legend: null },
      color: { ...amount("estimate"), scale: { scheme: "blueorange", reverse: true } },
      shape: { field: "status" },
      tooltip: [{ field: "name" }, amount("estimate"), { field: "status" }],
    },
  },
};
for (const { dataset } of document.querySelectorAll("[data-chart]")) {
  const spec = { ...SPECS[dataset.chart], width: "container", data: { values: JSON.parse(dataset.rows) } };
  vegaEmbed(`[data-chart="${dataset.chart}"][data-vote="${dataset.vote}"]`, spec, { actions: false, ast: true });
}
