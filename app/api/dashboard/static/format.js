// Numbers and times as people read them.

export const whole = numbers({ maximumFractionDigits: 0 });
export const brief = numbers({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = numbers({ style: "percent" });
export const metric = numbers({ minimumFractionDigits: 3 });
export const score = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "negative" });
export const signed = numbers({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" });

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const SECONDS_IN = { day: 86400, hour: 3600, minute: 60 };

export function count(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** "5 minutes ago" within a month, and a date before that. */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (seconds > 30 * SECONDS_IN.day) return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
  const unit = Object.keys(SECONDS_IN).find((name) => seconds >= SECONDS_IN[name]);
  return unit ? RELATIVE.format(-Math.floor(seconds / SECONDS_IN[unit]), unit) : "just now";
}

/** "learning_rate" becomes "Learning rate". */
export function words(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export function plain(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function numbers(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (number) => format(number).replace("-", "−");
}
