// Lists of places: the groups, the doubtful returns, and the regions to watch.

const MOST_ROWS = 120;
const FEW_ROWS = 8;
const SURE = 0.99;

function placeButton(place, ...more) {
  const label = [
    place.name,
    place.flags.length > 0 && el("span.mark", { role: "img", "aria-label": say("doubtful") }, "⚠"),
  ];
  const target = { "data-level": place.level, "data-place": place.id, "data-key": place.level + place.id };
  return embed ? [label, more] : el("button.place", target, label, more);
}

const located = (place) => [placeButton(place), place.parent && el("span.note", ` ${place.parent.name}`)];

function outcomeIn(vote, place) {
  if (place.estimate == null) return NOTHING;
  if (place.withdrawn && !place.called) return say("withdrawn_short");
  if (isSettled(place)) return say("complete");
  return place.called ? say("called", { winner: winnerName(vote, place.called) }) : chance(place.chance);
}

function placeTable(vote, label, places) {
  const isOpen = !vote.national.final;
  const hasChance = isOpen && places.some((place) => place.chance != null);
  const leader = (place) =>
    isElection(vote) &&
    place.estimate != null &&
    el("small", !place.tied && swatch(colourOf(partyOf(vote, place.party))), leaderName(vote, place));
  const row = (place) => [
    place.id,
    [located(place), leader(place)],
    [
      el(`b${sideOf(vote, place.estimate)}`, estimateOf(vote, place)),
      isOpen && el("small", isSettled(place) ? say("result") : range(vote, place)),
    ],
    isOpen && [figure(vote, place.tally), el("small", partCounted(place.percent_counted, isSettled(place)))],
    hasChance && el("span.outcome", outcomeIn(vote, place)),
  ];
  const titles = [
    [say("place"), isElection(vote) && el("small", say("leader"))],
    isOpen ? [say("forecast"), el("small", say("range"))] : say(isReferendum(vote) ? "share_yes" : "result"),
    isOpen && [say("tally"), el("small", say("counted"))],
    hasChance && say(isElection(vote) ? "chance_first" : "chance_yes"),
  ];
  return table("places", label, titles, places.map(row));
}

function groupsPanel(vote, { groups }) {
  const collator = new Intl.Collator(settings.locale, { numeric: true });
  const shown = [...groups].sort((one, other) => collator.compare(one.name, other.name)).slice(0, MOST_ROWS);
  const half = shown.length > FEW_ROWS ? Math.ceil(shown.length / 2) : shown.length;
  const tables = [shown.slice(0, half), shown.slice(half)].filter((part) => part.length);
  const more = groups.length - shown.length;
  return (
    groups.length > 0 &&
    panel(vote, { part: "groups", title: say("groups"), table: "groups" }, [
      el(
        "div.pair.halves",
        tables.map((part) => placeTable(vote, say("groups"), part)),
      ),
      more > 0 && el("p.note", say("more_places", { count: number(more) })),
    ])
  );
}

function shortList(vote, key, places, rank) {
  const first = [...places].sort((one, other) => rank(one) - rank(other)).slice(0, FEW_ROWS);
  return (
    first.length > 0 && el("div", { "data-key": key }, el("h3", say(key)), placeTable(vote, say(key), first))
  );
}

function placesToWatch(vote, { regions, groups }) {
  const open = (places) => places.filter((place) => place.estimate != null && !isSettled(place));
  const undecided = (places) =>
    open(places).filter((place) => isElection(vote) && !place.called && place.chance < SURE);
  const votesOut = (region) =>
    region.votes_expected == null ? region.size : region.votes_expected - region.votes_counted;
  return [
    groups.length > 2 * FEW_ROWS &&
      shortList(vote, "closest_groups", undecided(groups), (group) => group.chance),
    shortList(vote, "closest", undecided(regions), (region) => region.chance),
    shortList(vote, "largest_out", open(regions), (region) => -votesOut(region)),
  ];
}

function doubtText(vote, flag) {
  const cause = phrase(`flag_${flag.flag}`) ?? say("flag_unusual");
  const figures = { reported: figure(vote, flag.reported), expected: figure(vote, flag.expected) };
  const party = flag.party ? `${partyOf(vote, flag.party).name}: ` : "";
  const hasShares = flag.reported != null && flag.expected != null && (party || !isElection(vote));
  const votes = { reported: number(flag.valid), expected: number(flag.expected_valid) };
  return [
    cause,
    hasShares && party + say("reported", figures),
    flag.valid != null && flag.expected_valid != null && say("reported_votes", votes),
    flag.in_totals === false && say("held_out"),
  ]
    .filter(Boolean)
    .join(" ");
}

function doubtList(vote, { flags }) {
  const item = (flag) =>
    el("li", flag.place ? located(flag.place) : flag.name, el("small", doubtText(vote, flag)));
  const list = el("ul.doubts", flags.slice(0, MOST_ROWS).map(item));
  return flags.length > 0 && el("div", { id: `${anchor(vote)}-doubts` }, el("h3", say("doubts_title")), list);
}
