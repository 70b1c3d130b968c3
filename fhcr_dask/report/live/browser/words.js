// Phrases, numbers and times, in the page's language, number format and time zone.

const settings = JSON.parse(document.getElementById("settings").textContent);
const NOTHING = "–";

const phrase = (key) => settings.words[key.replaceAll(" ", "_")];
const say = (key, parts = {}) => phrase(key).replace(/\$\{?(\w+)\}?/g, (whole, name) => parts[name] ?? whole);
const sentence = (...parts) => parts.filter(Boolean).join(" · ");
const lines = (...parts) => parts.filter(Boolean).join("\n");

const formats = new Map();
function number(value, options = { maximumFractionDigits: 1 }) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(settings.locale, options));
  return value == null ? NOTHING : formats.get(key).format(value);
}

const decimals = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const percent = (value, digits) => number(value, { style: "unit", unit: "percent", ...decimals(digits) });
const signed = (value, digits) => number(value, { signDisplay: "exceptZero", ...decimals(digits) });

// Near one half, more digits show on which side a share is.
function digitsOf(share) {
  let digits = 1;
  while (share !== 50 && Number(share?.toFixed(digits)) === 50 && digits < 4) digits += 1;
  return digits;
}

const isShare = (vote) => vote.unit === "percent";
const isElection = (vote) => vote.parties.length > 0;
const isReferendum = (vote) => isShare(vote) && !isElection(vote);

function bare(vote, value, digits = digitsOf(value)) {
  if (isShare(vote)) return number(value, decimals(digits));
  return number(value, Math.abs(value) < 1e4 ? { maximumSignificantDigits: 4 } : decimals(0));
}

const figure = (vote, value, digits = digitsOf(value)) =>
  isShare(vote) ? percent(value, digits) : bare(vote, value);
const range = (vote, { low, high }) =>
  low == null ? NOTHING : bare(vote, low, 1) + (low < 0 ? " … " : "–") + bare(vote, high, 1);

// More digits than one would overstate what a forecast knows.
const estimateOf = (vote, { estimate, low, high }) =>
  figure(vote, estimate, high - low >= 0.1 ? 1 : undefined);

// While the count goes on, nothing is certain.
function chance(probability) {
  if (probability == null) return NOTHING;
  if (probability > 0.99) return `>${percent(99, 0)}`;
  return probability < 0.01 ? `<${percent(1, 0)}` : percent(100 * probability, 0);
}

// Only a finished count reads 100%, and only one that has not begun reads 0%.
function partCounted(part, isFinal) {
  if (isFinal) return percent(100, 0);
  return part > 0 && part < 1
    ? `<${percent(1, 0)}`
    : percent(part == null ? null : Math.min(Math.floor(part), 99), 0);
}

// With the date, unless it is today.
function clock(time) {
  const zone = { timeZone: latest.time_zone ?? undefined };
  const day = (moment) => moment.toLocaleDateString(settings.locale, zone);
  const moment = new Date(time);
  const date = day(moment) === day(new Date()) ? {} : { day: "numeric", month: "short" };
  const options = { ...zone, ...date, hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  return moment.toLocaleString(settings.locale, options);
}
