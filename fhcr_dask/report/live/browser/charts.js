// Vega-Lite charts. Users' text goes into their data alone, never into a field's name or an expression.

const charts = new Map(); // element id -> what to draw there
const drawn = new WeakMap(); // element -> { inputs, embedded }

const shade = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const amount = (field, more) => ({ field, type: "quantitative", title: null, ...more });
const OWN_COLOUR = { field: "colour", type: "nominal", scale: null };
const ROW = { value: { expr: "toString(datum.row)" } }; // as text, because the number 0 gives no tooltip
const AXIS_LABELS = {
  percentLabel: (value) => number(value, { style: "unit", unit: "percent" }),
  numberLabel: (value) => number(value, { maximumSignificantDigits: 6 }),
};

// A chart is drawn again only when one of its `inputs`, its width or the colour scheme has changed.
// `tip` words the tooltip of a datum's `row`.
function drawing(id, kind, label, chart) {
  charts.set(id, chart);
  return el(`div.drawing.${kind}`, { id, role: "img", "aria-label": label });
}

function drawCharts() {
  if (!charts.size || !file(settings.vega)) return;
  for (const [id, chart] of charts) {
    const element = document.getElementById(id);
    const inputs = [element.clientWidth, darkness.matches, ...chart.inputs];
    const last = drawn.get(element);
    if (last?.inputs.every((input, place) => input === inputs[place])) continue;
    const ended = last?.embedded.then((result) => result.finalize());
    drawn.set(element, { inputs, embedded: Promise.allSettled([ended]).then(() => draw(element, chart)) });
  }
}

async function draw(element, { spec, tip, pick, renderer = "svg" }) {
  const size = { width: element.clientWidth, height: element.clientHeight };
  const autosize = { type: "fit", contains: "padding" };
  const tooltip = { theme: "page", formatTooltip: (row, asText) => asText(tip(Number(row))) };
  const inks = { labelColor: shade("soft"), titleColor: shade("soft"), gridColor: shade("rule") };
  const config = { ...settings.theme, axis: { ...settings.theme.axis, ...inks }, aria: false };
  const options = { config, renderer, tooltip, actions: false, ast: true, expressionFunctions: AXIS_LABELS };
  const frame = el("div", { "aria-hidden": "true" });
  element.append(frame);
  const result = await vegaEmbed(frame, { ...spec(size), ...size, autosize }, options);
  element.replaceChildren(frame);
  result.view.addEventListener("click", (_, item) => item?.datum?.row != null && pick?.(item.datum.row));
  return result;
}

function seatsChart(vote) {
  const { majority, seats_total: total } = vote.national;
  const [first, second, ...rest] = ranked(vote).filter((party) => party.seats > 0);
  // The two largest parties grow from either end towards the majority.
  const parties = [first, ...rest, second].filter(Boolean);
  let end = 0;
  const values = parties.map((party, row) => ({
    row,
    start: end,
    end: (end += party.seats),
    colour: colourOf(party),
  }));
  const scale = { domain: [0, Math.max(total, end)], nice: false };
  const along = (field) => amount(field, { scale, axis: null });
  const label = say("majority_at", { count: number(majority), total: number(total) });
  const spec = () => ({
    padding: 0,
    layer: [
      {
        data: { values },
        mark: { type: "rect", y: 24, y2: 52, stroke: shade("paper"), strokeWidth: 0.5 },
        encoding: { x: along("start"), x2: { field: "end" }, color: OWN_COLOUR, tooltip: ROW },
      },
      {
        data: { values: [{ at: majority - 0.5, label }] },
        encoding: { x: along("at") },
        layer: [
          { mark: { type: "rule", y: 18, y2: 57, color: shade("ink"), strokeWidth: 2 } },
          {
            mark: { type: "text", y: 8, color: shade("ink"), fontSize: 13 },
            encoding: { text: { field: "label" } },
          },
        ],
      },
    ],
  });
  const seats = (party) => `${party.name}: ${seatText(vote, party)}`;
  const chart = { spec, inputs: [JSON.stringify(parties)], tip: (row) => seats(parties[row]) };
  return drawing(`${anchor(vote)}-seats-chart`, "seats", [label, ...parties.map(seats)].join(". "), chart);
}
