// The whole page, or one part of it for an embed, from the latest data and what the reader has chosen.

let hasJumped = !location.hash;

function ruleText({ rule, rule_text: english, groups_total: groups }) {
  const translated = settings.language !== "en" && groups > 0 ? phrase("rule_double") : english;
  return phrase(`rule_${rule}`) ?? translated;
}

function details(vote) {
  const { national } = vote;
  const places = hasBegun(vote) && placesOf(vote);
  const links = [
    embedLink(vote, "summary", "embed"),
    hasSeats(vote) && embedLink(vote, "seats", "embed_seats"),
    tableLink("national"),
  ];
  const regions = { count: number(national.counted), total: number(national.regions) };
  const result =
    !isElection(vote) && `${say(national.final ? "result" : "forecast")}: ${estimateOf(vote, national)}`;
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
      el("div.head", el("h2", vote.title), el("p.links", links)),
      el("p.note", sentence(result, say("regions_counted", regions), rule, groupChance)),
      places
        ? [
            el("div.pair.drawings", mapPanel(vote, places), historyPanel(vote, places)),
            doubtList(vote, places),
            el("div.pair.watch", placesToWatch(vote, places)),
            groupsPanel(vote, places),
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
  else view.choices.set(target.dataset.key, target.value);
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
