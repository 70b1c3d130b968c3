// The state of the page in plain words: waiting, live, stale or final.

const MINUTE = 60000;
const QUIET = 30 * MINUTE;
const LONGEST_PAUSE = 5 * MINUTE; // between polls of a source that is down
const openedAt = Date.now();

const hasBegun = (vote) => vote.national.counted > 0 || vote.national.percent_counted > 0;
const isOver = () => latest.votes.length > 0 && latest.votes.every((vote) => vote.national.final);

// A `watch` that was killed cannot say so. Once it has been heard, a wrong clock of the reader's does not matter.
function hasFallenSilent() {
  const since = heardAt ?? Math.min(Date.parse(latest.checked), openedAt);
  const allowed = 3000 * (latest.interval ?? 0) + 2 * MINUTE + (latest.problem ? LONGEST_PAUSE : 0);
  return Date.now() - since > allowed;
}

function staleness() {
  const since = (key, time) => say(key, { time: clock(time) });
  const cutOff = ["latest", ...latest.votes.map(overviewName)].map(cutOffSince).find(Boolean);
  if (latest.stopped) return since("stale_stopped", latest.checked);
  if (cutOff) return since("stale_offline", cutOff);
  if (hasFallenSilent()) return since("stale_silent", latest.checked);
  if (latest.problem) {
    const key = `stale_${latest.problem_kind}`;
    return since(phrase(key) ? key : "stale_unusable", latest.problem_since ?? latest.checked);
  }
  const isQuiet = Date.parse(latest.checked) - Date.parse(latest.data_time) > QUIET;
  return isQuiet && latest.votes.some(hasBegun) ? since("stale_quiet", latest.data_time) : null;
}

function currentState() {
  const asOf = latest.data_time && say("as_of", { time: clock(latest.data_time) });
  if (isOver()) return ["final", asOf];
  const [cause, isCounting] = [staleness(), latest.votes.some(hasBegun)];
  if (cause) return ["stale", `${cause} ${isCounting ? asOf : `${say("state_waiting")}.`}`];
  if (!isCounting) return ["waiting", say("waiting")];
  const least = Math.min(...latest.votes.map((vote) => vote.national.percent_counted));
  return ["live", `${say("votes_counted", { part: partCounted(least) })}. ${asOf}`];
}

function statusBar() {
  const [state, detail] = currentState();
  const attributes = { id: "status", role: "status", "data-state": state };
  return el("p", attributes, el("b", say(`state_${state}`)), " ", detail);
}
