// Looking up any place by name, with its count and its forecast told apart.

const MOST_MATCHES = 8;

// "zurich" and "Zuerich" both find Zürich, and "st gallen" finds St. Gallen.
const plain = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replaceAll("ß", "ss")
    .replace(/([aou])e/g, "$1")
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim();

function matches(query) {
  const words = plain(query);
  const found = new Map();
  for (const places of words ? latest.votes.map(placesOf).filter(Boolean) : []) {
    for (const place of [...places.groups, ...places.regions]) {
      place.plain ??= plain(place.name);
      const isExact = place.plain === words || place.id.toLowerCase() === query.trim().toLowerCase();
      if (!isExact && !words.split(" ").every((word) => place.plain.includes(word))) continue;
      const rank = isExact ? 0 : place.plain.startsWith(words) ? 1 : 2;
      found.set(place.level + place.id, { place, rank });
    }
  }
  const size = ({ place }) => (place.level === "groups" ? 1e9 : place.size);
  const best = [...found.values()].sort((one, other) => one.rank - other.rank || size(other) - size(one));
  return best.map(({ place }) => place);
}

const kindOf = (place) => (place.level === "groups" ? say("group") : (place.parent?.name ?? say("region")));

function search() {
  const found = matches(view.query);
  const chosen = view.place ?? found[0];
  const input = { id: "query", type: "search", value: view.query, autocomplete: "off", spellcheck: "false" };
  const item = (place) =>
    el("li", { "data-key": place.level + place.id }, placeButton(place, el("small", kindOf(place))));
  return el(
    "section.search",
    { role: "search" },
    el("label", { for: "query" }, say("search")),
    el("input", input),
    el("p.note", { role: "status" }, view.query.trim() && say("matches", { count: number(found.length) })),
    found.length > 1 && el("ul.matches", found.slice(0, MOST_MATCHES).map(item)),
    chosen && placeDetails(chosen),
  );
}

function placeDetails({ level, id }) {
  const inVotes = latest.votes
    .map((vote) => [vote, placesOf(vote)?.find[level].get(id)])
    .filter(([, place]) => place);
  const [, first] = inVotes[0] ?? [];
  const title = first && el("h2", first.name, " ", el("small", kindOf(first)));
  return first && el("div", { id: "place", tabindex: "-1" }, title, el("div.pair", inVotes.map(placeInVote)));
}

function progress(place) {
  if (place.status === "absent") return say("absent");
  if (place.tally == null && !isSettled(place)) return `${say("state_waiting")}.`;
  const part = isSettled(place)
    ? say("fully_counted")
    : say("votes_counted", { part: partCounted(place.percent_counted) });
  return sentence(part, place.votes_counted > 0 && say("votes", { count: number(place.votes_counted) }));
}

function placeInVote([vote, place]) {
  const hasForecast = hasBegun(vote) && !isSettled(place) && place.estimate != null;
  const hasCount = place.tally != null || isSettled(place);
  const hasChance = hasForecast && place.chance != null;
  const row = (figures) => [
    figures.party,
    isElection(vote) ? partyLabel(partyOf(vote, figures.party)) : say(isShare(vote) ? "share_yes" : "value"),
    hasCount && el("b", figure(vote, figures.tally ?? figures.estimate)),
    hasForecast && [el("i", estimateOf(vote, figures)), el("small", range(vote, figures))],
    hasChance && chance(figures.chance),
  ];
  const titles = [
    say(isElection(vote) ? "party" : "votes_title"),
    hasCount && say(isSettled(place) ? "result" : "tally"),
    hasForecast && [say("forecast"), el("small", say("range"))],
    hasChance && say(isElection(vote) ? "chance_first" : "chance_yes"),
  ];
  const rows = isElection(vote) ? partiesIn(vote, place) : [place];
  const call = say("called", { winner: place.called && winnerName(vote, place.called) });
  const doubt = (flag) => el("p.doubt", `⚠ ${flag.name}: ${doubtText(vote, flag)}`);
  return el(
    "div",
    { "data-key": vote.address },
    latest.votes.length > 1 && el("h3", vote.title),
    el("p.progress", progress(place)),
    hasForecast &&
      place.called &&
      el("p.progress", sentence(call, place.called_at && clock(place.called_at))),
    isSettled(place) && place.tied && el("p", say("tie")),
    withdrawal(vote, place),
    place.flags.slice(0, FEW_ROWS).map(doubt),
    (hasCount || hasForecast) &&
      (rows ? table("figures", place.name, titles, rows.map(row)) : el("p.note", say("loading"))),
  );
}
