// The whole page, or one part of it for an embed, from the latest data and what the reader has chosen.

const address = new URLSearchParams(location.search);
const embed = address.get("embed");
const view = { query: address.get("place") ?? "", place: null, maps: {} };
const PANELS = { history: historyPanel, map: mapPanel, groups: groupsPanel };
let hasJumped = !location.hash;

function links(vote, part, tablePath) {
  const alone = `?${new URLSearchParams({ embed: part, vote: vote.vote })}`;
  return (
    !embed &&
    el("p.links", el("a", { href: alone }, say("embed")), el("a", { href: `csv/${tablePath}.csv` }, "CSV"))
  );
}

function panel(vote, part, title, tableName, body) {
  const head = el("div.head", el("h3", title), links(vote, part, `${vote.address}/${tableName}`));
  return el("div.panel", { "data-key": part }, head, body);
}

function ruleText({ rule, rule_text: english, groups_total: groups }) {
  const translated = settings.language !== "en" && groups > 0 ? phrase("rule_double") : english;
  return phrase(`rule_${rule}`) ?? translated;
}

function details(vote) {
  const { national } = vote;
  const places = hasBegun(vote) && placesOf(vote);
  const regions = { count: number(national.counted), total: number(national.regions) };
  const result =
    !isElection(vote) && `${say(national.final ? "result" : "forecast")}: ${figure(vote, national.estimate)}`;
  const rule = isReferendum(vote) && ruleText(national) && say("needs", { rule: ruleText(national) });
  const groupChance =
    !national.final &&
    national.p_groups != null &&
    say("chance_groups", { chance: chance(national.p_groups) });
  return (
    hasBegun(vote) &&
    el(
      "section.vote",
      { id: anchor(vote) },
      el("div.head", el("h2", vote.title), links(vote, "summary", "national")),
      el("p.note", sentence(result, say("regions_counted", regions), rule, groupChance)),
      places
        ? [
            el("div.pair.drawings", mapPanel(vote, places), historyPanel(vote, places)),
            doubtList(vote, places),
            groupsPanel(vote, places),
            el("div.pair.watch", regionsToWatch(vote, places)),
          ]
        : el("p.loading", say("loading")),
    )
  );
}

function heading() {
  const day =
    latest.day &&
    new Date(latest.day).toLocaleDateString(settings.locale, { dateStyle: "long", timeZone: "UTC" });
  const title = settings.title ?? sentence(say(isOver() ? "title_final" : "title"), day);
  return settings.synthetic ? `${title} (${say("synthetic")})` : title;
}

function footer() {
  const notes = [latest.problem, ...latest.notes]
    .filter(Boolean)
    .map((note) => el("li", { lang: "en" }, note));
  const method = latest.votes[0]?.method;
  return el(
    "footer",
    !isOver() && el("p", say("disclaimer"), !embed && method && ` ${say("method", { method })}`),
    settings.credit && el("p", say("credit", { credit: settings.credit })),
    say("translation") && el("p", say("translation")),
    !embed && notes.length > 0 && el("details", el("summary", say("technical")), el("ul", notes)),
  );
}

function wholePage() {
  const summaries = el("div.summaries", latest.votes.map(summary));
  const main = el("main", summaries, latest.votes.length > 0 && search(), latest.votes.map(details));
  return [el("header", el("h1", heading())), statusBar(), main, footer()];
}

function embeddedPart(vote) {
  if (embed === "summary" || !hasBegun(vote)) return summary(vote);
  const places = embed !== "seats" && placesOf(vote);
  const seats = () => [
    seatsChart(vote),
    el(
      "p.key",
      ranked(vote)
        .filter((party) => party.seats > 0)
        .map(seatKey),
    ),
  ];
  const seatKey = (party) => el("span", partyLabel(party), ` ${number(party.seats)}`);
  const part = () =>
    embed === "seats"
      ? hasSeats(vote) && seats()
      : Object.hasOwn(PANELS, embed) && PANELS[embed](vote, places);
  const body =
    places === undefined ? el("p.loading", say("loading")) : part() || el("p", say("no_such_part"));
  return el("section", el("h2", vote.title), warnings(vote), body);
}

function embeddedPage() {
  const wanted = address.get("vote");
  const vote = latest.votes.find((one) => wanted == null || [one.vote, one.address].includes(wanted));
  const part = vote ? embeddedPart(vote) : latest.votes.length > 0 && el("p", say("no_such_part"));
  const title = el(settings.synthetic ? "h1" : "h1.unseen", heading());
  return [statusBar(), el("main", title, part), footer()];
}

function render() {
  const focused = document.activeElement;
  charts.clear();
  document.title = heading();
  const wanted = el("div", { id: "page", class: embed && "embedded" }, embed ? embeddedPage() : wholePage());
  patch(document.getElementById("page"), wanted);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  drawCharts();
  jumpOnce();
}

// The target of an address such as #vote-2 exists only once the data have come.
function jumpOnce() {
  if (hasJumped || document.querySelector(".loading")) return;
  hasJumped = true;
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

function showPlace(level, id) {
  view.place = { level, id };
  render();
  document.getElementById("place")?.focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.id === "query") Object.assign(view, { query: target.value, place: null });
  else view.maps[target.dataset.vote] = target.value;
  render();
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-place]");
  if (button) showPlace(button.dataset.level, button.dataset.place);
});
darkness.addEventListener("change", render);
window.addEventListener("resize", drawCharts);
render();
poll();
