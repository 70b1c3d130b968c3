// The map: the user's boundaries, or else a dot for each region. What is counted is solid, and forecasts are pale.

const SHARE_STEPS = [25, 35, 45, 50, 55, 65, 75];
const SHARE_COLOURS = [
  "#8f3000",
  "#c24e05",
  "#e87a1e",
  "#f7ab52",
  "#74b9ee",
  "#4292dc",
  "#226cc0",
  "#164a98",
];
const VALUE_COLOURS = ["#e8c547", "#9cc052", "#4aad76", "#2a9089", "#35698f", "#5a449a"];
const LEANING = 0.75; // the chance from which a place takes the colour of its leader
const UNDECIDED = "#8b909a";
const OPACITY = { counted: 1, partial: 0.65, predicted: 0.28 };

const stageOf = (place) => (isSettled(place) ? "counted" : place.tally == null ? "predicted" : "partial");

const zoomTo = (group) => `group:${group.id}`;

// The map shows all groups, all regions, or the regions of one group.
function mapChoices({ regions, groups }) {
  const canDraw = settings.boundaries.regions || regions[0]?.east != null;
  return [
    settings.boundaries.groups && ["groups", say("groups")],
    canDraw && ["regions", say("all_regions")],
    ...(canDraw && groups.length > 1 ? groups.map((group) => [zoomTo(group), group.name]) : []),
  ];
}

function colouring(vote, places) {
  if (isElection(vote)) {
    const leaders = ranked(vote).filter(({ party }) =>
      places.some((place) => place.party === party && place.estimate != null),
    );
    const colours = new Map(leaders.map((party) => [party.party, colourOf(party)]));
    const isClose = (place) =>
      place.tied || (!isSettled(place) && !place.called && (place.chance ?? 1) < LEANING);
    const closeKey = el("span", swatch(UNDECIDED), say(vote.national.final ? "tie" : "too_close"));
    const key = [leaders.map((party) => el("span", partyLabel(party))), places.some(isClose) && closeKey];
    return { colour: (place) => (isClose(place) ? UNDECIDED : colours.get(place.party)), key };
  }
  const sorted = places
    .map((place) => place.estimate)
    .filter((value) => value != null)
    .sort((one, other) => one - other);
  const steps = isShare(vote)
    ? SHARE_STEPS
    : [1, 2, 3, 4, 5].map((sixth) => sorted[Math.floor((sixth * sorted.length) / 6)]);
  const colours = isShare(vote) ? SHARE_COLOURS : VALUE_COLOURS;
  const label = (step) => step != null && el("small", isShare(vote) ? percent(step, 0) : bare(vote, step));
  const scale = colours.map((colour, place) =>
    el("span", { style: `border-color: ${colour}` }, label(steps[place])),
  );
  const key = el("span.scale", isShare(vote) && el("small", say("share_yes")), scale);
  return { colour: (place) => colours[steps.filter((step) => place.estimate > step).length], key };
}

function mapTip(vote, place) {
  const who = isElection(vote) ? `${leaderName(vote, place)} ` : "";
  const count = place.tally ?? (isSettled(place) ? place.estimate : null);
  return lines(
    place.name,
    progress(place),
    count != null && `${say(isSettled(place) ? "result" : "tally")}: ${who}${figure(vote, count)}`,
    !isSettled(place) &&
      place.estimate != null &&
      `${say("forecast")}: ${who}${estimateOf(vote, place)} (${range(vote, place)})`,
    place.flags.length > 0 && `⚠ ${say("doubtful")}`,
  );
}

function mapPanel(vote, places) {
  const { choice, select } = menu(vote, "map", mapChoices(places));
  if (!choice) return null;
  const level = choice === "groups" ? "groups" : "regions";
  const group = places.groups.find((one) => zoomTo(one) === choice);
  const shown = places[level].filter(
    (place) => place.status !== "absent" && (!group || place.parent === group),
  );
  const outlines = settings.boundaries[level] && file(settings.boundaries[level]);
  const { colour, key } = colouring(vote, shown);
  const look = (place) => ({
    row: place.row,
    colour: place.estimate == null ? shade("rule") : colour(place),
    opacity: OPACITY[stageOf(place)],
    isDoubtful: place.level === "regions" && place.flags.length > 0,
  });
  const chart = {
    spec: (size) => (outlines ? shapeSpec(outlines, shown, look) : dotSpec(shown, look, size)),
    inputs: [places, choice, outlines],
    tip: (row) => mapTip(vote, places[level][row]),
    pick: (row) => embed || showPlace(level, places[level][row].id),
    renderer: "canvas",
  };
  const outlined = new Set(outlines?.objects.places.geometries.map(({ id }) => id));
  const missing = shown.filter((place) => (outlines ? !outlined.has(place.id) : place.east == null)).length;
  const isReady = outlines || !settings.boundaries[level];
  const stages = Object.keys(OPACITY).filter((stage) => shown.some((place) => stageOf(place) === stage));
  const stageKey = (stage) => el("span", swatch(shade("ink"), `.${stage}`), say(`map_${stage}`));
  return panel(vote, { part: "map", title: say("map"), table: level, choice }, [
    select,
    isReady ? drawing(`${anchor(vote)}-map-chart`, "map", say("map_label"), chart) : el("div.map"),
    el("p.key", key),
    el(
      "p.key",
      !vote.national.final && stages.map(stageKey),
      level === "regions" &&
        places.flags.length > 0 &&
        el("span", swatch(shade("ink"), ".ring"), say("doubtful")),
    ),
    isReady && missing > 0 && el("p.note", say("not_drawn", { count: number(missing) })),
  ]);
}

function mapEncoding(line) {
  return {
    fill: OWN_COLOUR,
    fillOpacity: amount("opacity", { scale: null }),
    stroke: { condition: { test: "datum.isDoubtful", value: shade("ink") }, value: shade("paper") },
    strokeWidth: { condition: { test: "datum.isDoubtful", value: 1.5 }, value: line },
    tooltip: ROW,
  };
}

const FLAT = { type: "identity", reflectY: true };
const doubtfulLast = (one, other) => one.isDoubtful - other.isDoubtful;

// Outlines of places that the data lack are left out, so that distant ones do not shrink the map.
function shapeSpec(outlines, places, look) {
  const looks = new Map(places.map((place) => [place.id, look(place)]));
  const geometries = outlines.objects.places.geometries
    .filter(({ id }) => looks.has(id))
    .map((shape) => ({ ...shape, properties: looks.get(shape.id) }))
    .sort((one, other) => doubtfulLast(one.properties, other.properties));
  const values = { ...outlines, objects: { places: { type: "GeometryCollection", geometries } } };
  return {
    data: { values, format: { type: "topojson", feature: "places" } },
    transform: ["row", "colour", "opacity", "isDoubtful"].map((name) => ({
      calculate: `datum.properties.${name}`,
      as: name,
    })),
    projection: FLAT,
    mark: "geoshape",
    encoding: mapEncoding(geometries.length > 1000 ? 0.15 : 0.6),
  };
}

function dotSpec(places, look, { width, height }) {
  const placed = places.filter((place) => place.east != null).sort((one, other) => other.size - one.size);
  const usual = Math.min(Math.max((0.09 * width * height) / placed.length, 7), 160);
  const area = ({ size }) => usual * Math.min(Math.max(size ** 0.6, 0.45), 14);
  const values = placed.map((place) => ({
    ...look(place),
    east: place.east,
    north: place.north,
    area: area(place),
  }));
  const position = {
    longitude: amount("east"),
    latitude: amount("north"),
    size: amount("area", { scale: null }),
  };
  const encoding = { ...mapEncoding(usual > 8 ? 0.4 : 0), ...position };
  return {
    data: { values: values.sort(doubtfulLast) },
    projection: FLAT,
    mark: { type: "circle", opacity: 1 },
    encoding,
  };
}
