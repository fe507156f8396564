// What lists have earned: revenue, clicks and click rate over time, by placement.

import { currentParameters, remember } from "../shared/address.js";
import { get } from "../shared/api.js";
import { curve, legend, plot } from "../charts/plot.js";
import { roundScale } from "../charts/scale.js";
import { DAY, dayAxis } from "../charts/time.js";
import { html } from "../shared/dom.js";
import { brief, count, exactPercent, money, roundPercent, whole } from "../shared/format.js";
import { STRATEGIES } from "../shared/glossary.js";
import { live } from "../shared/live.js";
import { beside, heading, menu, nothing, notice, panel, table } from "../shared/widgets.js";
import { BEHIND, earnings, RESULTS_SECONDS, since, USUAL_DAYS } from "../panels/earnings.js";

const { bdi, div, p } = html;

const TONES = ["first", "second", "third", "fourth", "fifth", "sixth"];
const PERIODS = [...["7", "30", "90", "365"].map((days) => [days, `Last ${days} days`]), ["all", "All time"]];
const GROUPS = {
  placement: ["Placement", (name) => name ?? "No placement"],
  strategy: ["Strategy", (name) => STRATEGIES[name] ?? name],
  model_version: ["Model", (version) => (version ? `Version ${version}` : "No model")],
};
const MOST_ROWS = 200;
const NO_LISTS = "No list has been served in this period.";
const NO_CLICKS =
  "No click has been reported. When a customer opens an item from a list, send that list's `recommendation_id` with" +
  " the event. Send each purchase's `value` too, and this page shows the money.";

export function resultsPage() {
  const content = live(load, render, () => RESULTS_SECONDS);
  const choose = (name) => (value) => {
    remember({ [name]: value });
    content.refresh();
  };

  function render({ grouped, daily, by }) {
    if (!grouped.rows.length) return panel("Results", null, nothing(NO_LISTS));
    const groups = Object.entries(GROUPS).map(([value, [name]]) => [value, `By ${name.toLowerCase()}`]);
    const unknown = `${count(grouped.unknown_ids, "event")} had a \`recommendation_id\` that was never issued here.`;
    const foreign = grouped.refunds_in_other_currencies;
    return [
      grouped.stale && notice("warn", BEHIND),
      !grouped.all_lists.clicks && notice("warn", NO_CLICKS),
      grouped.unknown_ids > 0 && notice("warn", `${unknown} Check that your pages pass it on unchanged.`),
      foreign > 0 && notice("warn", `Revenue leaves out ${count(foreign, "refund")} in another currency than the purchase.`),
      earnings(grouped),
      charts(daily.rows),
      panel("Breakdown", null, menu("Group", groups, by, choose("by")), breakdown(grouped.rows, by)),
    ];
  }

  const tools = div({ class: "tools" }, menu("Period", PERIODS, chosen().days, choose("days")));
  return [heading("Results", "What your lists have earned. Days are in UTC.", tools), content];
}

function chosen() {
  const { days, by } = currentParameters();
  return {
    days: PERIODS.some(([value]) => value === days) ? days : `${USUAL_DAYS}`,
    by: Object.hasOwn(GROUPS, by) ? by : "placement",
  };
}

async function load() {
  const { days, by } = chosen();
  const period = days === "all" ? {} : since(days);
  const [grouped, daily] = await Promise.all([by, ["day", "placement"]].map((by) => get("reports", { ...period, by })));
  return { grouped, daily, by };
}

function breakdown(rows, by) {
  const [title, name] = GROUPS[by];
  const sorted = by === "model_version" ? rows.toReversed() : rows.toSorted(byEarnings);
  const cells = (row) => [
    bdi(name(row[by])),
    whole(row.lists),
    whole(row.clicks),
    exactPercent(row.click_rate),
    whole(row.conversions),
    money(row.revenue),
  ];
  const numbers = { Lists: "number minor", Clicks: "number minor", "Click rate": "number" };
  return [
    table(
      { [title]: "", ...numbers, Conversions: "number minor", Revenue: "number" },
      sorted.slice(0, MOST_ROWS).map(cells),
    ),
    rows.length > MOST_ROWS && p({ class: "muted" }, `And ${whole(rows.length - MOST_ROWS)} more.`),
  ];
}

function byEarnings(one, other) {
  return other.revenue - one.revenue || other.clicks - one.clicks || other.lists - one.lists;
}

function charts(allRows) {
  const rows = allRows.filter((row) => row.day).map((row) => ({ ...row, day: Date.parse(row.day) / DAY }));
  if (!rows.length) return null;
  const [first, last] = [rows[0].day, rows.at(-1).day];
  const days = Array.from({ length: last - first + 1 }, (_, n) => first + n);
  const all = [...Map.groupBy(rows, (row) => row.placement)].map(([name, own]) => {
    const [revenue, clicks, lists] = ["revenue", "clicks", "lists"].map((key) =>
      own.reduce((sum, row) => sum + row[key], 0),
    );
    return {
      name: GROUPS.placement[1](name),
      byDay: new Map(own.map((row) => [row.day, row])),
      revenue,
      clicks,
      lists,
    };
  });
  const series = all
    .sort(byEarnings)
    .slice(0, TONES.length)
    .map((one, n) => ({ ...one, tone: TONES[n] }));

  function chart(title, key, axisTitle, format, smallestStep) {
    // A day without lists has no click rate, but it has no clicks and no revenue.
    const present = (one) => days.filter((day) => key !== "click_rate" || one.byDay.get(day)?.lists);
    const lines = series.map((one) => present(one).map((day) => [day, one.byDay.get(day)?.[key] ?? 0]));
    const values = lines.flat().map(([, value]) => value);
    const [x, y] = [
      dayAxis(first, last),
      { ...roundScale([0, ...values], { smallestStep }), format, title: axisTitle },
    ];
    const marks = series.map(({ tone }, n) => lines[n].length > 0 && curve(x, y, tone, lines[n]));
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
