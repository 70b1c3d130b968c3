// The parts of a vote, each with its links, and each alone as an embed.

const address = new URLSearchParams(location.search);
const embed = address.get("embed");
const view = { query: address.get("place") ?? "", place: null, choices: new Map() }; // the reader's doing

function embedLink(vote, part, label, choice) {
  const query = new URLSearchParams({ embed: part, vote: vote.vote, ...(choice && { show: choice }) });
  return el("a", { href: `?${query}` }, say(label));
}

const tableLink = (path) => el("a", { href: `csv/${path}.csv` }, "CSV");

function panel(vote, { part, title, table, choice }, body) {
  const links = el("p.links", embedLink(vote, part, "embed", choice), tableLink(`${vote.address}/${table}`));
  return el("div.panel", { "data-key": part }, el("div.head", el("h3", title), !embed && links), body);
}

// `offers` are pairs of a value and a name, the default first.
function menu(vote, part, offers) {
  const [key, options] = [`${vote.address}/${part}`, offers.filter(Boolean)];
  const wanted = view.choices.get(key) ?? address.get("show");
  const [choice] = options.find(([value]) => value === wanted) ?? options[0] ?? [];
  const option = ([value, name]) => el("option", { value, selected: value === choice }, name);
  const select = el("select", { "aria-label": say("show"), "data-key": key }, options.map(option));
  return { choice, select: options.length > 1 && select };
}

function seatsPanel(vote) {
  const holders = ranked(vote).filter((party) => party.seats > 0);
  const key = (party) => el("span", partyLabel(party), ` ${seatText(vote, party)}`);
  const title = sentence(say("seats_title"), say(vote.national.final ? "result" : "forecast"));
  return (
    hasSeats(vote) && [el("h3", title), seatsChart(vote), tiedSeats(vote), el("p.key", holders.map(key))]
  );
}

function embeddedPart(vote) {
  if (embed === "summary" || !hasBegun(vote)) return summary(vote);
  const panels = { seats: seatsPanel, history: historyPanel, map: mapPanel, groups: groupsPanel };
  const places = placesOf(vote);
  if (!places) return el("p.loading", say("loading"));
  const part = Object.hasOwn(panels, embed) && panels[embed](vote, places);
  return el("section", el("h2", vote.title), warnings(vote), part || el("p", say("no_such_part")));
}

function embeddedPage() {
  const wanted = address.get("vote");
  const vote = latest.votes.find((one) => wanted == null || [one.vote, one.address].includes(wanted));
  const part = vote ? embeddedPart(vote) : latest.votes.length > 0 && el("p", say("no_such_part"));
  const title = el(settings.synthetic ? "h1" : "h1.unseen", heading());
  return [statusBar(), el("main", title, part), footer()];
}
