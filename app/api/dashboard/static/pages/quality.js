// How a model's lists did on held-out events, beside lists that need no model.

import { bars } from "../charts/bars.js";
import { fill, html } from "../dom.js";
import { brief, count, metric, percent } from "../format.js";
import { nothing, panel, table } from "../widgets.js";

const { b, div, option, p, select } = html;

export const CONTENDERS = [
  { key: "model", name: "Model", tone: "first" },
  { key: "trending", name: "Trending", tone: "second" },
  { key: "popular", name: "Popular", tone: "third" },
];
export const SCORE_COLUMNS = Object.fromEntries(CONTENDERS.map(({ name }) => [name, "number"]));

const GROUPS = { all: "All users", known: "Users seen in training", new: "Users new since training" };
const MEASURES = { recall: "Recall", precision: "Precision", mrr: "MRR", hit_rate: "Hit rate", auc: "AUC" };
const PROTOCOLS = {
  replay: "the newest events, replayed in order",
  "hold-out": "events held out from each user",
  "since-last-model": "the events that its predecessor, with the same settings, had not seen",
};

/** One cell for each contender. */
export function headlines({ metrics }) {
  return CONTENDERS.map(({ key }) => (metrics ? metric(metrics.lists[key].all.ndcg.mean) : "–"));
}

export function headlineQuality({ metrics }) {
  return metrics ? [p(verdict(metrics)), ndcgBars(metrics, "all")] : unmeasured();
}

export function unmeasured() {
  return nothing("This model has no metrics: there were too few events to hold some out.");
}

export function quality(metrics) {
  const figures = div({ class: "stacked" });
  const show = (group) => {
    const row = ([measure, name]) => [
      name,
      ...CONTENDERS.map(({ key }) => metric(metrics.lists[key][group][measure].mean)),
    ];
    fill(
      figures,
      ndcgBars(metrics, group),
      table({ Measure: "", ...SCORE_COLUMNS }, Object.entries(MEASURES).map(row)),
    );
  };
  const choice = ([group, name]) =>
    metrics.lists.model[group] && option({ value: group }, `${name} (${count(metrics.questions[group], "list")})`);
  const groups = select(
    { id: "group", "aria-label": "Users", onchange: () => show(groups.value) },
    Object.entries(GROUPS).map(choice),
  );
  show("all");
  return panel("Quality", `Measured on ${PROTOCOLS[metrics.protocol]}.`, groups, figures);
}

function ndcgBars(metrics, group) {
  const rows = CONTENDERS.map(({ key, name, tone }) => {
    const { mean, low, high } = metrics.lists[key][group].ndcg;
    return { name, tone, value: mean, low, high };
  });
  const caption = `NDCG@${metrics.k}: how high each list put what users chose next. Lines are 95% intervals.`;
  return div({ class: "stacked" }, p({ class: "y-title" }, caption), bars(rows, metric, brief));
}

/** Against the better of the two lists that need no model. */
function verdict({ lists }) {
  const ndcg = (key) => lists[key].all.ndcg;
  const rival = ndcg("trending").mean >= ndcg("popular").mean ? "trending" : "popular";
  const [own, other] = [ndcg("model"), ndcg(rival)];
  if (!other.mean) return "Neither the trending nor the popular list held anything that users chose next.";
  const lead = own.mean / other.mean - 1;
  return [
    "On held-out events, it scores ",
    b(`${percent(Math.abs(lead))} ${lead < 0 ? "below" : "above"}`),
    ` the ${rival} list.`,
    own.low <= other.high && other.low <= own.high && " Their intervals overlap, so this may be chance.",
  ];
}
