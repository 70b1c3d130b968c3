// Vega-Lite charts. Users' text goes into their data alone, never into a field's name or an expression.

const LINES = 5;
const CLOSE = 10; // points from one half, within which the chart shows that line
const charts = new Map(); // element id -> what to draw there
const drawn = new WeakMap(); // element -> { inputs, embedded }

const shade = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const amount = (field, more) => ({ field, type: "quantitative", title: null, ...more });
const OWN_COLOUR = { field: "colour", type: "nominal", scale: null };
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
  const config = { ...settings.theme, aria: false };
  const options = { config, renderer, tooltip, actions: false, ast: true, expressionFunctions: AXIS_LABELS };
  const frame = el("div");
  element.append(frame);
  const result = await vegaEmbed(frame, { ...spec(size), ...size, autosize }, options);
  element.replaceChildren(frame);
  result.view.addEventListener("click", (_, item) => item?.datum?.row != null && pick?.(item.datum.row));
  return result;
}

function seatsChart(vote) {
  const { majority, seats_total: total, final } = vote.national;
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
        encoding: { x: along("start"), x2: { field: "end" }, color: OWN_COLOUR, tooltip: { field: "row" } },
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
  const seats = (party) => `${party.name}: ${number(party.seats)}${final ? "" : ` (${seatRange(party)})`}`;
  const chart = { spec, inputs: [JSON.stringify(parties)], tip: (row) => seats(parties[row]) };
  return drawing(`${anchor(vote)}-seats-chart`, "seats", [label, ...parties.map(seats)].join(". "), chart);
}

// Against the part counted and not the clock, since a count may pause for days. Once final, the tally alone.
function historyPanel(vote, places) {
  const isOpen = !vote.national.final;
  const parties = [...vote.parties].sort((one, other) => other.estimate - one.estimate).slice(0, LINES);
  const colours = new Map(parties.map((party) => [party.party, colourOf(party)]));
  const points = places.history.filter((point) => !parties.length || colours.has(point.party));
  const hasTally = !isOpen || parties.length <= 2;
  const tip = (row) => {
    const point = points[row];
    return [
      sentence(
        clock(point.time),
        say("votes_counted", { part: percent(Math.floor(point.percent_counted), 0) }),
      ),
      point.party && partyOf(vote, point.party).name,
      isOpen && `${say("forecast")}: ${figure(vote, point.estimate)} (${range(vote, point)})`,
      `${say("tally")}: ${figure(vote, point.tally)}`,
    ]
      .filter(Boolean)
      .join("\n");
  };
  const values = () =>
    points.map((point, row) => ({ ...point, row, colour: colours.get(point.party) ?? shade("yes") }));
  const chart = { spec: () => historySpec(vote, values(), hasTally), inputs: [places, isOpen], tip };
  const ink = shade(parties.length ? "soft" : "yes");
  const title = say(isOpen ? "history" : "history_final");
  return panel(vote, "history", title, "history", [
    drawing(`${anchor(vote)}-history-chart`, "history", title, chart),
    el(
      "p.key",
      parties.map((party) => el("span", partyLabel(party))),
      isOpen && [
        el("span", swatch(ink, ".line"), say("forecast")),
        el("span", swatch(ink, ".band"), say("range")),
      ],
      isOpen && hasTally && el("span", swatch(ink, ".dashes"), say("tally")),
    ),
  ]);
}

function historySpec(vote, values, hasTally) {
  const isOpen = !vote.national.final;
  const labels = (name) => ({ labelExpr: `${name}(datum.value)`, tickCount: 5 });
  const axis = labels(isShare(vote) ? "percentLabel" : "numberLabel");
  const up = (field) => amount(field, { scale: { zero: false }, axis });
  const across = { scale: { domain: [0, 100] }, axis: { ...labels("percentLabel"), grid: false } };
  const x = amount("percent_counted", { ...across, title: say("counted") });
  const series = (mark, encoding) => ({
    mark,
    encoding: { x, color: OWN_COLOUR, detail: { field: "party" }, ...encoding },
  });
  const line = (field, style) => series({ type: "line", ...style }, { y: up(field), order: amount("row") });
  const main = isOpen ? "estimate" : "tally";
  const isLast = `datum.row >= ${values.length - new Set(values.map(({ party }) => party)).size}`;
  const half = {
    data: { values: [{ half: 50 }] },
    mark: { type: "rule", color: shade("ink") },
    encoding: { y: up("half") },
  };
  const layers = [
    isOpen && series({ type: "area", opacity: 0.2 }, { y: up("low"), y2: { field: "high" } }),
    isReferendum(vote) && values.some((point) => Math.abs(point[main] - 50) < CLOSE) && half,
    isOpen && hasTally && line("tally", { strokeDash: [4, 4], strokeWidth: 1.5 }),
    line(main, { strokeWidth: 2.5 }),
    { transform: [{ filter: isLast }], ...series({ type: "circle", size: 60, opacity: 1 }, { y: up(main) }) },
    series({ type: "circle", size: 300, opacity: 0 }, { y: up(main), tooltip: { field: "row" } }),
  ];
  return { data: { values }, layer: layers.filter(Boolean) };
}
