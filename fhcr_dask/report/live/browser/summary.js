// The first screen: each vote's forecast, range, tally, part counted and call.

const MAIN_PARTIES = 7;
const SMALL_PARTY = 2; // percent

const anchor = (vote) => `vote-${latest.votes.indexOf(vote) + 1}`;
const hasSeats = (vote) => vote.parties[0]?.seats != null;
const sideOf = (vote, value) => (!isReferendum(vote) || value == null ? "" : value > 50 ? ".yes" : ".no");
const ranked = (vote) =>
  [...vote.parties].sort(
    (one, other) => (other.seats ?? 0) - (one.seats ?? 0) || other.estimate - one.estimate,
  );
const seatRange = ({ seats_low: low, seats_high: high }) => `${number(low)}–${number(high)}`;
const seatText = (vote, party) => number(party.seats) + (vote.national.final ? "" : ` (${seatRange(party)})`);
const fact = (label, ...value) => el("div", el("dt", label), el("dd", value));

function summary(vote) {
  const title = embed ? vote.title : el("a", { href: `#${anchor(vote)}` }, vote.title);
  const body = !hasBegun(vote) ? expectation : isElection(vote) ? electionFigures : voteFigures;
  const kind = isElection(vote) ? ".wide" : "";
  return el(`article.summary${kind}`, { "data-key": vote.address }, el("h2", title), body(vote));
}

// What the model expects before the count is no result, and gets no figure that could pass for one.
function expectation(vote) {
  const ranges = isElection(vote)
    ? ranked(vote)
        .slice(0, MAIN_PARTIES)
        .map((party) => `${party.name} ${range(vote, party)}`)
    : [range(vote, vote.national)];
  const key = isElection(vote) ? "prior_parties" : isShare(vote) ? "prior_yes" : "prior_value";
  return [el("p.verdict", say("state_waiting")), el("p.note", say(key, { range: ranges.join("; ") }))];
}

function voteFigures(vote) {
  const { national } = vote;
  const label = say(national.final ? "result" : "forecast");
  const estimate = el(`b${sideOf(vote, national.estimate)}`, estimateOf(vote, national));
  const groupVotes = { count: number(national.groups_for), total: number(national.groups_total) };
  return [
    el(
      "div.headline",
      el("p.estimate", el("small", label), estimate, isShare(vote) && ` ${say("yes")}`),
      isShare(vote) && verdict(vote),
    ),
    warnings(vote),
    el(
      "dl.facts",
      !national.final && [
        fact(say("range"), range(vote, national)),
        fact(say("tally"), figure(vote, national.tally)),
      ],
      fact(say("counted"), partCounted(national.percent_counted, national.final)),
      isShare(vote) && !national.final && fact(say("chance_to_pass"), chance(national.p_pass)),
      national.groups_total > 0 && fact(say("groups_in_favour"), say("count_of", groupVotes)),
      national.p_in_force != null &&
        !national.final &&
        fact(say("chance_in_force"), chance(national.p_in_force)),
      national.p_in_force != null &&
        national.final &&
        fact(say("in_force"), say(national.p_in_force > 0.5 ? "yes" : "no")),
    ),
  ];
}

// The result itself, whatever was called before. Nobody wins a tie.
function finalWinner(vote) {
  if (!isElection(vote)) return vote.national.p_pass > 0.5 ? "yes" : "no";
  const [first, second] = ranked(vote);
  const measure = hasSeats(vote) ? "seats" : "estimate";
  return first[measure] === second?.[measure] ? null : first.party;
}

function outcomeText(vote, winner) {
  if (winner == null) return say("tie");
  if (!isElection(vote)) return say(winner === "yes" ? "accepted" : "rejected");
  return say(hasSeats(vote) ? "most_seats" : "most_votes", { party: partyOf(vote, winner).name });
}

function verdict(vote) {
  const { final, called, called_at: time } = vote.national;
  if (final) return el("p.verdict.decided", outcomeText(vote, finalWinner(vote)));
  if (!called) return el("p.verdict", say("not_called"));
  return el(
    "p.verdict.decided",
    el("small", say("call"), time && ` ${clock(time)}`),
    outcomeText(vote, called),
  );
}

function warnings(vote) {
  const doubts = `⚠ ${say("doubts", { count: number(vote.doubts) })}`;
  return [
    vote.doubts > 0 && el("p.doubt", embed ? doubts : el("a", { href: `#${anchor(vote)}-doubts` }, doubts)),
    withdrawal(vote, vote.national),
  ];
}

function withdrawal(vote, { withdrawn }) {
  return Boolean(withdrawn) && el("p.doubt", say("withdrawn", { winner: winnerName(vote, withdrawn) }));
}

// The largest by votes or by seats, in the order of their seats.
function mainParties(vote) {
  const size = (party) => Math.max(party.estimate, (100 * party.seats) / vote.national.seats_total || 0);
  const notable = vote.parties.filter((party) => party.seats > 0 || party.estimate >= SMALL_PARTY);
  const largest = notable.sort((one, other) => size(other) - size(one)).slice(0, MAIN_PARTIES);
  return ranked(vote).filter((party) => largest.includes(party));
}

function electionFigures(vote) {
  const { national } = vote;
  const parties = ranked(vote);
  const main = mainParties(vote);
  const others = parties.filter((party) => !main.includes(party));
  const turnout = say(national.final ? "turnout" : "turnout_expected");
  return [
    el(
      "div.standing",
      el("div.headline", leaderFigure(vote, parties), verdict(vote)),
      warnings(vote),
      hasSeats(vote) && [seatsChart(vote), tiedSeats(vote)],
      el(
        "dl.facts",
        !national.final && leaderProspects(vote, parties[0]),
        fact(say("counted"), partCounted(national.percent_counted, national.final)),
        national.turnout != null && fact(turnout, percent(national.turnout, 1)),
      ),
    ),
    el(
      "div.parties",
      partyTable(vote, main),
      others.length > 0 &&
        el(
          "details",
          el("summary", say("other_parties", { count: others.length })),
          partyTable(vote, others),
        ),
    ),
    coalitionTable(vote),
  ];
}

function tiedSeats({ national, parties }) {
  const tied = parties.reduce((left, party) => left - party.seats, national.seats_total);
  return tied > 0 && el("p.doubt", say("tied_seats", { count: number(tied) }));
}

function leaderFigure(vote, [leader]) {
  const label = sentence(say(vote.national.final ? "result" : "forecast"), leader.name);
  const amount = hasSeats(vote) ? number(leader.seats) : estimateOf(vote, leader);
  return el("p.estimate", el("small", label), el("b", amount), hasSeats(vote) && ` ${say("seats")}`);
}

function leaderProspects(vote, leader) {
  if (!hasSeats(vote))
    return [fact(say("range"), range(vote, leader)), fact(say("chance_first"), chance(leader.p_first))];
  return [fact(say("range"), seatRange(leader)), fact(say("chance_majority"), chance(leader.p_majority))];
}

function partyTable(vote, parties) {
  const isOpen = !vote.national.final;
  const hasPast = vote.parties.some((party) => (party.previous ?? party.previous_seats) != null);
  const change = (now, before, digits) => (before == null ? NOTHING : signed(now - before, digits));
  const isAtRisk = ({ p_threshold: passing }) => isOpen && passing >= 0.01 && passing <= 0.99;
  const row = (party) => [
    party.party,
    [
      partyLabel(party),
      isAtRisk(party) && el("small", say("chance_threshold", { chance: chance(party.p_threshold) })),
    ],
    [el("b", estimateOf(vote, party)), isOpen && el("small", range(vote, party))],
    isOpen && bare(vote, party.tally),
    hasSeats(vote) && [el("b", number(party.seats)), isOpen && el("small", seatRange(party))],
    hasPast && [
      change(party.estimate, party.previous, 1),
      hasSeats(vote) &&
        party.previous_seats != null &&
        el("small", `${say("seats_title")} ${change(party.seats, party.previous_seats, 0)}`),
    ],
  ];
  const withRange = (title) => [title, isOpen && el("small", say("range"))];
  const titles = [
    say("party"),
    withRange(say(isOpen ? "forecast" : "result")),
    isOpen && say("tally"),
    hasSeats(vote) && say("seats_title"),
    hasPast && say("change"),
  ];
  return table("figures", vote.title, titles, parties.map(row));
}

function coalitionTable(vote) {
  const isOpen = !vote.national.final;
  const row = (coalition) => [
    coalition.coalition,
    coalition.coalition,
    [el("b", number(coalition.seats)), isOpen && el("small", seatRange(coalition))],
    isOpen ? chance(coalition.p_majority) : say(coalition.p_majority > 0.5 ? "yes" : "no"),
  ];
  const titles = [say("coalition"), say("seats_title"), say(isOpen ? "chance_majority" : "majority")];
  return (
    vote.coalitions.length > 0 && table("coalitions", say("coalition"), titles, vote.coalitions.map(row))
  );
}
