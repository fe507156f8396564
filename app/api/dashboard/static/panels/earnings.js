// The headline figures of a report, and what the Overview shows of results.

import { get } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { count, exactPercent, finePercent, money, whole, withCurrency } from "../shared/format.js";
import { live } from "../shared/live.js";
import { figures, panel } from "../shared/widgets.js";
import { experimentRows } from "./experiment-rows.js";
import { lastDays, USUAL_DAYS } from "./period.js";

const { a, p } = html;

export const RESULTS_SECONDS = 5;
export const BEHIND = "These figures are still catching up with the events.";
const EXPERIMENTS_SHOWN = 3;

export function placementName(name) {
  return name ?? "No placement";
}

export function byEarnings(one, other) {
  return other.revenue - one.revenue || other.clicks - one.clicks || other.lists - one.lists;
}

export function earnings({ all_lists: all, total_revenue: total, currency, note }) {
  const share = total > 0 && `${finePercent(all.revenue / total)} of all revenue, ${money(total)}`;
  return [
    figures([
      ["Credited revenue", withCurrency(money(all.revenue), currency), share],
      ["Conversions", whole(all.conversions), "after a click on that item"],
      ["Clicks", whole(all.clicks), `on ${count(all.lists, "list")}`],
      ["Click rate", exactPercent(all.click_rate), "of lists had a click"],
    ]),
    p({ class: "muted" }, note),
  ];
}

/** Takes no room until there are clicks or experiments. The rest of the page says so when the service is away. */
export function latestResults() {
  const load = () => Promise.all([get("reports", lastDays(USUAL_DAYS)), get("experiments")]).catch(() => []);

  function render([report, { experiments = [] } = {}]) {
    const shown = experiments.filter((one, n) => one.state === "running" || n < EXPERIMENTS_SHOWN);
    const more = p(a({ href: "#results", id: "all-results" }, "See results by placement"));
    return [
      report?.all_lists.clicks > 0 && panel(`Results of the last ${USUAL_DAYS} days`, null, earnings(report), more),
      shown.length > 0 && panel("Experiments", null, experimentRows(shown)),
    ];
  }

  const element = live(load, render, () => RESULTS_SECONDS);
  element.classList.add("optional");
  return element;
}
