// A vote's regions and groups, put together from its files.

const overviewName = (vote) => `${vote.address}/overview`;
const assembled = new WeakMap(); // overview -> places

// { regions, groups, flags, history }, or nothing until the files have come.
function placesOf(vote) {
  const overview = file(overviewName(vote), vote.version);
  const directory = overview && file(overview.directory);
  if (directory && !assembled.has(overview)) assembled.set(overview, assemble(vote, overview, directory));
  return directory && assembled.get(overview);
}

function rowsOf(columns) {
  const names = Object.keys(columns);
  const row = (_, index) => Object.fromEntries(names.map((name) => [name, columns[name][index]]));
  return columns[names[0]].map(row);
}

function assemble(vote, overview, directory) {
  const [regions, groups] = ["regions", "groups"].map((level) => {
    const { parties, ...columns } = overview[level];
    return rowsOf({ ...directory[level], ...columns }).map((place, row) =>
      Object.assign(place, { level, row, party: parties[place.leader], flags: [] }),
    );
  });
  const byId = (places) => new Map(places.map((place) => [place.id, place]));
  const find = { regions: byId(regions), groups: byId(groups) };
  for (const region of regions) region.parent = find.groups.get(region.group);
  for (const flag of overview.flags) {
    flag.place = find.regions.get(flag.region) ?? find.groups.get(flag.group);
    for (const moved of [flag.place, flag.place?.parent]) moved?.flags.push(flag);
  }
  const { flags, directory: source } = overview;
  return { regions, groups, find, flags, source, history: rowsOf(overview.history) };
}

// Every party's figures in one place, the largest first.
function partiesIn(vote, place) {
  const shard = file(
    `${vote.address}/${place.level}-${Math.floor(place.row / settings.shard)}`,
    vote.version,
  );
  if (shard?.directory !== placesOf(vote).source) return null;
  const { parties, directory, ...figures } = shard;
  const first = (place.row % settings.shard) * parties.length;
  const columns = Object.entries(figures).map(([name, cells]) => [
    name,
    cells.slice(first, first + parties.length),
  ]);
  return rowsOf({ party: parties, ...Object.fromEntries(columns) })
    .filter((row) => row.high > 0 || row.estimate > 0 || row.tally > 0)
    .sort((one, other) => other.estimate - one.estimate);
}

// A return that is in may still be doubted, or grow.
const isSettled = (place) => ["counted", "flagged"].includes(place.status) && place.low === place.high;
const partyOf = (vote, id) =>
  vote.parties.find(({ party }) => party === id) ?? { name: id, colour: "#888888" };
const leaderName = (vote, place) => (place.tied ? say("tie") : partyOf(vote, place.party).name);
const winnerName = (vote, called) => (isElection(vote) ? partyOf(vote, called).name : say(called));

const darkness = matchMedia("(prefers-color-scheme: dark)");

// A party's colour, lightened where it would vanish on a dark page.
function colourOf({ colour }) {
  const digits = colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
  const [red, green, blue] = digits.match(/\w\w/g).map((pair) => parseInt(pair, 16));
  const isLost = darkness.matches && 0.3 * red + 0.6 * green + 0.1 * blue < 70;
  return isLost ? `rgb(${[red, green, blue].map((part) => Math.round(0.65 * part + 90))})` : colour;
}

const swatch = (colour, kind = "") => el(`span.swatch${kind}`, { style: `color: ${colour}` });
const partyLabel = (party) => [swatch(colourOf(party)), party.name];
