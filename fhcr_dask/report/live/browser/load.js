// Loading data into the standing page. What fails to load is tried again, and the page keeps what it has.

const POLL = 5000; // milliseconds
const PATIENCE = 30000;

let latest = JSON.parse(document.getElementById("latest").textContent);
let heardAt = null; // by the reader's clock, when this page last saw a new sign of life
const held = new Map(); // name -> { version, content }
const attempts = new Map(); // name -> { version, at, isPending }
const failingSince = new Map();

// Readers who poll within the same seconds ask for the same address, which a cache can answer.
const moment = () => Math.floor(Date.now() / POLL);

window.receive = (name, version, content) => {
  if (name === "latest") takeLatest(content);
  else held.set(name, { version, content });
};

function takeLatest(content) {
  const gain = Date.parse(content.checked) - Date.parse(latest.checked);
  if (gain > 0) heardAt = Date.now();
  if (gain >= 0) latest = content;
}

function runScript(name, query) {
  return new Promise((resolve) => {
    const script = el("script", { src: `page/${name}.js${query}`, charset: "utf-8" });
    const end = (hasLoaded) => {
      script.remove();
      resolve(hasLoaded);
    };
    script.onload = () => end(true);
    script.onerror = () => end(false);
    setTimeout(end, 2 * PATIENCE, false);
    document.head.append(script);
  });
}

function noteOutcome(name, isGood) {
  if (isGood) failingSince.delete(name);
  else if (!failingSince.has(name)) failingSince.set(name, Date.now());
  render();
}

// A file's content as far as it is held. If that is not the wanted version, the page is drawn again once it is.
function file(name, version = "") {
  const last = attempts.get(name);
  const isRetry = last?.version === version;
  const mustWait = last?.isPending || (isRetry && Date.now() - last.at < POLL);
  if (held.get(name)?.version !== version && !mustWait) {
    const attempt = { version, at: Date.now(), isPending: true };
    attempts.set(name, attempt);
    runScript(name, isRetry ? `?t=${moment()}` : version && `?v=${version}`).then(() => {
      attempt.isPending = false;
      noteOutcome(name, held.get(name)?.version === version);
    });
  }
  return held.get(name)?.content;
}

// index.html holds the first screen itself, so it goes on updating where it is published alone.
async function readOwnPage() {
  try {
    const answer = await fetch(location.pathname, {
      cache: "no-cache",
      signal: AbortSignal.timeout(PATIENCE),
    });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    takeLatest(JSON.parse(page.getElementById("latest").textContent));
    return true;
  } catch {
    return false;
  }
}

async function poll() {
  const hasLoaded = await runScript("latest", `?t=${moment()}`);
  setTimeout(poll, POLL);
  noteOutcome("latest", hasLoaded || (location.protocol !== "file:" && (await readOwnPage())));
}

// A single failure is not worth the reader's attention.
function cutOffSince(name) {
  return Date.now() - failingSince.get(name) > PATIENCE ? failingSince.get(name) : null;
}
