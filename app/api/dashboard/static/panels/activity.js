// Events over time, by day, month or year.

import { columns, plot } from "../charts/plot.js";
import { roundScale, scale } from "../charts/scale.js";
import { dateLabel, DAY, dayLabel } from "../charts/time.js";
import { html } from "../shared/dom.js";
import { brief, count } from "../shared/format.js";
import { nothing } from "../shared/widgets.js";

const [FEWEST_COLUMNS, MOST_COLUMNS] = [14, 180];

// Each numbers its periods in order, and names a period from its number.
const UNITS = [
  {
    name: "day",
    number: (date) => date / DAY,
    label: dayLabel,
  },
  {
    name: "month",
    number: (date) => (date.getUTCFullYear() - 1970) * 12 + date.getUTCMonth(),
    label: (month) => dateLabel(Date.UTC(1970, month), { month: "short", year: "numeric" }),
  },
  { name: "year", number: (date) => date.getUTCFullYear(), label: String },
];

export function activityChart({ days, untimed }) {
  if (!days.length) return nothing("No event has a time.");
  const [first, last] = [days[0], days.at(-1)].map(({ day }) => new Date(day));
  const unit = UNITS.find(({ number }) => number(last) - number(first) < MOST_COLUMNS) ?? UNITS.at(-1);
  const totals = new Map();
  for (const { day, events } of days) {
    const period = unit.number(new Date(day));
    totals.set(period, (totals.get(period) ?? 0) + events);
  }

  const end = unit.number(last) + 0.5;
  const start = Math.min(unit.number(first) - 0.5, end - FEWEST_COLUMNS);
  const span = [first, last].map((date) => dateLabel(date, { dateStyle: "medium" })).join(" to ");
  const x = { ...scale(start, end, { smallestStep: 1, pieces: 3.5 }), format: unit.label };
  const y = {
    ...roundScale([0, ...totals.values()], { smallestStep: 1 }),
    format: brief,
    title: `Events a ${unit.name} (UTC), ${span}`,
  };
  const bins = [...totals].map(([period, value]) => ({
    from: period - 0.5,
    to: period + 0.5,
    value,
    label: `${unit.label(period)}: ${count(value, "event")}`,
  }));
  return [
    plot(y.title, x, y, columns(x, y, "first", bins)),
    untimed > 0 && html.p({ class: "muted" }, `Not shown: ${count(untimed, "event")} without a time.`),
  ];
}
