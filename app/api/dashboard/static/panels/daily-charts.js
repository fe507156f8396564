// Each placement's revenue, clicks and click rate, over all the days of a report.

import { curve, legend, plot } from "../charts/plot.js";
import { roundScale } from "../charts/scale.js";
import { DAY, dateLabel, dayAxis } from "../charts/time.js";
import { brief, roundPercent } from "../shared/format.js";
import { beside, panel } from "../shared/widgets.js";
import { byEarnings, placementName } from "./earnings.js";
import { describePeriod, isoDay } from "./period.js";

const TONES = ["first", "second", "third", "fourth", "fifth", "sixth"];
const MOST_DAYS_WITHOUT_YEARS = 366;

/** `allRows` are by day and placement. */
export function dailyCharts(allRows, period) {
  const rows = allRows.filter((row) => row.day).map((row) => ({ ...row, day: Date.parse(row.day) / DAY }));
  if (!rows.length) return null;
  const { first, last, latest } = daysOf(period, allRows);
  const x = { ...dayAxis(first, last), title: describePeriod({ from: isoDay(first * DAY), to: isoDay(last * DAY) }) };
  if (last - first > MOST_DAYS_WITHOUT_YEARS)
    x.format = (day) => dateLabel(day * DAY, { month: "short", year: "numeric" });
  const all = [...Map.groupBy(rows, (row) => row.placement)].map(([name, own]) => {
    const sum = (key) => own.reduce((sum, row) => sum + row[key], 0);
    const byDay = new Map(own.map((row) => [row.day, row]));
    return { name: placementName(name), byDay, revenue: sum("revenue"), clicks: sum("clicks"), lists: sum("lists") };
  });
  const series = all
    .sort(byEarnings)
    .slice(0, TONES.length)
    .map((one, n) => ({ ...one, tone: TONES[n] }));

  // A day without lists has no clicks and no revenue, but it has no click rate at all.
  function points({ byDay }, key) {
    const days = [...byDay.keys()];
    const corners = new Set([first, ...days.flatMap((day) => [day - 1, day, day + 1]), latest]);
    return [...corners]
      .filter((day) => day >= first && day <= latest && (key !== "click_rate" || byDay.get(day)?.lists))
      .sort((one, other) => one - other)
      .map((day) => [day, byDay.get(day)?.[key] ?? 0]);
  }

  function chart(title, key, axisTitle, format, smallestStep) {
    const lines = series.map((one) => points(one, key));
    const values = lines.flat().map(([, value]) => value);
    const y = { ...roundScale([0, ...values], { smallestStep }), format, title: axisTitle };
    const marks = series.map(({ tone }, n) => runs(lines[n], key).map((run) => curve(x, y, tone, run)));
    const note = all.length > series.length && `The ${series.length} placements that earned most.`;
    return panel(title, note, plot(`${axisTitle}, by placement`, x, y, marks), legend(series));
  }

  return [
    chart("Revenue", "revenue", "Credited revenue a day", brief, 0),
    beside(
      "even",
      chart("Clicks", "clicks", "Clicks on each day's lists", brief, 1),
      chart("Click rate", "click_rate", "Share of each day's lists with a click", roundPercent, 0.001),
    ),
  ];
}

/** The click rate's line breaks at days that have none. */
function runs(points, key) {
  const byRun = Map.groupBy(points, ([day], n) => (key === "click_rate" ? day - n : 0));
  return [...byRun.values()];
}

/** In days since 1970: the period's `first` and `last`, and the `latest` of them that has begun. */
export function daysOf({ from, to }, rows) {
  const days = rows.filter((row) => row.day).map((row) => Date.parse(row.day) / DAY);
  const today = Math.max(Math.floor(Date.now() / DAY), days.at(-1) ?? 0);
  const last = to ? Date.parse(to) / DAY : today;
  return { first: from ? Date.parse(from) / DAY : (days[0] ?? last), last, latest: Math.min(last, today) };
}
