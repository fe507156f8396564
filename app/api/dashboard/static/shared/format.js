// Numbers and times as people read them.

export const whole = numbers({ maximumFractionDigits: 0 });
export const brief = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = numbers({ style: "percent" });
/** For a share that may be small: 0.35%, 5.2%, 48%. */
export const finePercent = numbers({ style: "percent", maximumSignificantDigits: 2 });
export const roundPercent = numbers({ style: "percent", maximumFractionDigits: 1 });
export const exactPercent = numbers({ style: "percent", minimumFractionDigits: 1 });
export const signedPercent = numbers({ style: "percent", maximumFractionDigits: 1, signDisplay: "exceptZero" });
export const money = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const metric = numbers({ minimumFractionDigits: 3 });
export const score = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "negative" });
export const signed = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" });

const RELATIVE = new Intl.RelativeTimeFormat("en");
const SECONDS_IN = { day: 86400, hour: 3600, minute: 60 };

export function count(number, noun, format = whole) {
  return `${format(number)} ${noun}${format(number) === "1" ? "" : "s"}`;
}

/** "5 minutes ago" or "in 3 days" within a month, and a date beyond that. */
export function ago(time) {
  const seconds = secondsUntil(time);
  if (Math.abs(seconds) > 30 * SECONDS_IN.day) return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
  const unit = Object.keys(SECONDS_IN).find((name) => Math.abs(seconds) >= SECONDS_IN[name]);
  return unit ? RELATIVE.format(Math.trunc(seconds / SECONDS_IN[unit]), unit) : "just now";
}

/** In the browser's time zone. Midnight is told as a day: the one that it starts or, if it `isEnd`, the one it ends. */
export function dayAndTime(time, isEnd = false) {
  const date = new Date(time);
  if (!isMidnight(date)) return date.toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return new Date(isEnd ? date - 1 : date).toLocaleDateString("en", { dateStyle: "medium" });
}

/** What the browser's clock shows at this time, as in 2026-03-01T18:30. */
export function onTheClock(date) {
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export function isMidnight(date) {
  return new Date(date).setHours(0, 0, 0, 0) === date.getTime();
}

/** The next minute still counts as now: the service's clock may be a little ahead of the browser's. */
export function isFuture(time) {
  return secondsUntil(time) >= SECONDS_IN.minute;
}

/** "learning_rate" becomes "Learning rate". */
export function words(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function plain(value) {
  if (Array.isArray(value)) return value.map(plain).join(", ");
  if (value?.constructor !== Object) return String(value);
  return Object.entries(value)
    .map(([name, part]) => `${name}: ${plain(part)}`)
    .join("; ");
}

function secondsUntil(time) {
  return (Date.parse(time) - Date.now()) / 1000;
}

function numbers(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (number) => format(number).replace("-", "−");
}

/** A shop's events may name no currency. */
export function withCurrency(amount, currency) {
  return currency ? `${amount} ${currency}` : amount;
}
