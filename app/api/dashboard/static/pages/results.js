// What lists have earned on any dates: in all, by placement, and day by day.

import { currentParameters, remember } from "../shared/address.js";
import { download, get } from "../shared/api.js";
import { DAY, dateLabel } from "../charts/time.js";
import { fill, html } from "../shared/dom.js";
import { count, exactPercent, money, whole, withCurrency } from "../shared/format.js";
import { STRATEGIES } from "../shared/glossary.js";
import { live } from "../shared/live.js";
import { heading, menu, nothing, notice, panel, table } from "../shared/widgets.js";
import { dailyCharts, daysOf } from "../panels/daily-charts.js";
import { BEHIND, byEarnings, earnings, placementName, RESULTS_SECONDS } from "../panels/earnings.js";
import { describePeriod, isoDay, periodChooser } from "../panels/period.js";

const { bdi, button, div, h2, p } = html;

const GROUPS = {
  placement: ["Placement", placementName],
  strategy: ["Strategy", (name) => STRATEGIES[name] ?? name],
  model_version: ["Model", (version) => (version ? `Version ${version}` : "No model")],
};
const BY_DAY = ["day", "placement"];
const MOST_ROWS = 366;
const STRANGERS = `For a new shopper, a “${STRATEGIES.personalized}” shelf counts as “${STRATEGIES.popular}”.`;
const NO_LISTS = "No list has been served in this period.";
const NO_CLICKS =
  "No click has been reported. When a customer opens an item from a list, send that list's `recommendation_id` with" +
  " the event. Send each purchase's `value` too, and this page shows the money.";

export function resultsPage() {
  const chooser = periodChooser(() => content.refresh());
  const content = live(
    () => load(chooser.read()),
    render,
    () => RESULTS_SECONDS,
  );
  const choose = (name) => (value) => {
    remember({ [name]: value });
    content.refresh();
  };

  function render(loaded) {
    const { period, grouped, daily } = loaded;
    return [
      h2({ id: "days-shown" }, describePeriod(period)),
      grouped.stale && notice("warn", BEHIND),
      grouped.rows.length
        ? [
            caveats(grouped),
            earnings(grouped),
            dailyCharts(daily.rows, period),
            breakdown(loaded, choose("by")),
            dayByDay(loaded, choose("placement")),
          ]
        : panel("Results", null, nothing(grouped.total_revenue ? `${NO_LISTS} ${shopsRevenue(grouped)}` : NO_LISTS)),
    ];
  }

  return [heading("Results", "What your lists have earned. Days are in UTC.", chooser), content];
}

async function load(period) {
  const { by: asked, placement } = currentParameters();
  const by = Object.hasOwn(GROUPS, asked) ? asked : "placement";
  const [grouped, daily, totals] = await Promise.all(
    [by, BY_DAY, "day"].map((by) => get("reports", { ...period, by })),
  );
  return { period, by, placement, grouped, daily, totals };
}

function shopsRevenue({ total_revenue: total, currency }) {
  return `The shop's revenue in it was ${withCurrency(money(total), currency)}.`;
}

function caveats({ all_lists, unknown_ids, orders_in_other_currencies: orders, refunds_in_other_currencies: refunds }) {
  const unknown = `${count(unknown_ids, "event")} had a \`recommendation_id\` that was never issued here.`;
  return [
    !all_lists.clicks && NO_CLICKS,
    unknown_ids > 0 && `${unknown} Check that your pages pass it on unchanged.`,
    orders > 0 && `Revenue leaves out ${count(orders, "order")} in other currencies.`,
    refunds > 0 && `Revenue leaves out ${count(refunds, "refund")} in another currency than the purchase.`,
  ].map((sentence) => sentence && notice("warn", sentence));
}

function breakdown({ period, by, grouped: { rows } }, onChoice) {
  const [title, name] = GROUPS[by];
  const groups = Object.entries(GROUPS).map(([value, [title]]) => [value, `By ${title.toLowerCase()}`]);
  const sorted = by === "model_version" ? rows.toReversed() : rows.toSorted(byEarnings);
  return panel(
    "Breakdown",
    by === "strategy" && STRANGERS,
    div({ class: "action" }, menu("Group", groups, by, onChoice), saver(period, [by])),
    figuresTable(title, sorted.slice(0, MOST_ROWS), (row) => name(row[by]), rows.length),
  );
}

function dayByDay({ period, placement, daily, totals }, onChoice) {
  const names = new Set([...daily.rows.map((row) => row.placement), placement].filter(Boolean).sort());
  const choices = [["", "All placements"], ...[...names].map((name) => [name, name])];
  const own = placement ? daily.rows.filter((row) => row.placement === placement) : totals.rows;
  const byDay = new Map(own.map((row) => [row.day, row]));
  const { first, latest } = daysOf(period, daily.rows);
  // A quiet day is a figure too, unless there are so many that they would bury the rest.
  const days =
    latest - first < MOST_ROWS
      ? Array.from({ length: latest - first + 1 }, (_, n) => isoDay((first + n) * DAY))
      : [...byDay.keys()].filter(Boolean);
  const rows = days
    .slice(-MOST_ROWS)
    .map((day) => byDay.get(day) ?? { day, lists: 0, clicks: 0, conversions: 0, revenue: 0 });
  const name = ({ day }) =>
    dateLabel(Date.parse(day), { weekday: "short", month: "short", day: "numeric", year: "numeric" });
  return panel(
    "Day by day",
    "A click counts on the day of its list, and a purchase on its own day. The file has every placement's days.",
    div({ class: "action" }, menu("Placement", choices, placement, onChoice), saver(period, BY_DAY)),
    figuresTable("Day", rows.toReversed(), name, days.length),
  );
}

/** `rows` are the first of `total`. */
function figuresTable(title, rows, name, total) {
  const cells = (row) => [
    bdi(name(row)),
    whole(row.lists),
    whole(row.clicks),
    row.lists ? exactPercent(row.click_rate) : "–",
    whole(row.conversions),
    money(row.revenue),
  ];
  const numbers = { Lists: "number minor", Clicks: "number minor", "Click rate": "number" };
  return [
    table({ [title]: "", ...numbers, Conversions: "number minor", Revenue: "number" }, rows.map(cells)),
    total > rows.length && p({ class: "muted" }, `And ${whole(total - rows.length)} more, which the file has too.`),
  ];
}

function saver(period, by) {
  const refusal = div({ class: "refusal", hidden: true });
  const filename = `results-by-${by[0]}-${period.from || "start"}-to-${period.to || isoDay(Date.now())}.csv`;
  async function onclick({ detail }) {
    if (detail > 1) return;
    const error = await download("reports", { ...period, by, format: "csv" }, filename).catch((error) => error);
    fill(refusal, error && notice("bad", `No file was saved. ${error.message}`)).hidden = !error;
  }
  return [button({ id: `download-${by[0]}`, onclick }, "Download CSV"), refusal];
}
