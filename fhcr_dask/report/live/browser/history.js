// The course of the count. It runs along the part counted and not the clock, since a count may pause for days.

const LINES = 5;
const CLOSE = 10; // points from one half, within which the chart shows that line

// Once the vote is final, the chart shows the tally alone.
function historyPanel(vote, places) {
  const isOpen = !vote.national.final;
  const choices = [isOpen && hasSeats(vote) && ["seats", say("seats_title")], ["votes", say("votes_title")]];
  const { choice, select } = menu(vote, "history", choices);
  const isSeats = choice === "seats";
  const parties = (isSeats ? ranked(vote).filter((party) => party.seats_high > 0) : vote.parties).slice(
    0,
    LINES,
  );
  const colours = new Map(parties.map((party) => [party.party, colourOf(party)]));
  const points = places.history.filter((point) => !parties.length || colours.has(point.party));
  const isClose = isReferendum(vote) && points.some((point) => Math.abs(point.estimate - 50) < CLOSE);
  const look = {
    isOpen,
    hasTally: isOpen && !isSeats && parties.length <= 2,
    labels: isShare(vote) && !isSeats ? "percentLabel" : "numberLabel",
    goal: isSeats ? vote.national.majority : isClose && 50,
  };
  const drawnAs = (point, row) => ({
    ...point,
    ...(isSeats && { estimate: point.seats, low: point.seats_low, high: point.seats_high }),
    row,
    colour: colours.get(point.party) ?? shade("yes"),
  });
  const chart = {
    spec: () => historySpec(points.map(drawnAs), look),
    inputs: [places, isOpen, choice],
    tip: (row) => historyTip(vote, points[row]),
  };
  const title = say(isOpen ? "history" : "history_final");
  const ink = shade(parties.length ? "soft" : "yes");
  const key = (kind, name) => el("span", swatch(ink, kind), say(name));
  return panel(vote, { part: "history", title, table: "history", choice }, [
    select,
    drawing(`${anchor(vote)}-history-chart`, "history", title, chart),
    el(
      "p.key",
      parties.map((party) => el("span", partyLabel(party))),
    ),
    isOpen &&
      el(
        "p.key",
        key(".line", "forecast"),
        key(".band", "range"),
        look.hasTally && key(".dashes", "tally"),
        isSeats && key(".goal", "majority"),
      ),
  ]);
}

function historyTip(vote, point) {
  const isOpen = !vote.national.final;
  return lines(
    sentence(
      clock(point.time),
      say("votes_counted", { part: percent(Math.floor(point.percent_counted), 0) }),
    ),
    point.party && partyOf(vote, point.party).name,
    isOpen && `${say("forecast")}: ${estimateOf(vote, point)} (${range(vote, point)})`,
    isOpen && point.seats != null && `${say("seats_title")}: ${number(point.seats)} (${seatRange(point)})`,
    `${say("tally")}: ${figure(vote, point.tally)}`,
  );
}

function historySpec(values, { isOpen, hasTally, labels, goal }) {
  const axis = (name) => ({ labelExpr: `${name}(datum.value)`, tickCount: 5 });
  const up = (field) => amount(field, { scale: { zero: false }, axis: axis(labels) });
  const across = { scale: { domain: [0, 100] }, axis: { ...axis("percentLabel"), grid: false } };
  const x = amount("percent_counted", { ...across, title: say("counted") });
  const series = (mark, encoding) => ({
    mark,
    encoding: { x, color: OWN_COLOUR, detail: { field: "party" }, ...encoding },
  });
  const line = (field, style) => series({ type: "line", ...style }, { y: up(field), order: amount("row") });
  const main = isOpen ? "estimate" : "tally";
  const isLast = `datum.row >= ${values.length - new Set(values.map(({ party }) => party)).size}`;
  const rule = { type: "rule", color: shade("ink") };
  const layers = [
    isOpen && series({ type: "area", opacity: 0.2 }, { y: up("low"), y2: { field: "high" } }),
    goal && { data: { values: [{ goal }] }, mark: rule, encoding: { y: up("goal") } },
    hasTally && line("tally", { strokeDash: [4, 4], strokeWidth: 1.5 }),
    line(main, { strokeWidth: 2.5 }),
    { transform: [{ filter: isLast }], ...series({ type: "circle", size: 60, opacity: 1 }, { y: up(main) }) },
    series({ type: "circle", size: 300, opacity: 0 }, { y: up(main), tooltip: ROW }),
  ];
  return { data: { values }, layer: layers.filter(Boolean) };
}
