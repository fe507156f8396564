// One experiment: its verdict, each variant's figures, how the intervals have narrowed, and the way to end it.

import { actions } from "../shared/actions.js";
import { address, currentParameters, go, remember } from "../shared/address.js";
import { find, isId, path } from "../shared/api.js";
import { band, curve, legend, plot } from "../charts/plot.js";
import { roundScale } from "../charts/scale.js";
import { DAY, timeAxis } from "../charts/time.js";
import { fill, html } from "../shared/dom.js";
import { count, exactPercent, money, plain, signedPercent, whole, words } from "../shared/format.js";
import { STRATEGIES } from "../shared/glossary.js";
import { live, steady } from "../shared/live.js";
import { badge, heading, menu, nothing, notice, panel, table, when } from "../shared/widgets.js";
import { BEHIND, RESULTS_SECONDS } from "../panels/earnings.js";

const { a, bdi, button, div, p, span } = html;

const METRICS = {
  revenue: ["Revenue per user", money],
  conversion: ["Users who bought", exactPercent],
  click: ["Users who clicked", exactPercent],
};
const TONES = ["first", "second", "third", "fourth"];
const INTERVAL =
  "The band holds the true lift with 95% confidence, however often you look. Once it is clear of 0, the difference is real.";
const COUNTED =
  "Purchases and revenue count all that a user did after their first list, whether or not they clicked. Lifts allow" +
  " for what each user did in the two weeks before, so they differ a little from the ratio of the means.";
// The first intervals are so wide that they would flatten the rest, so the axis ends at so many times the latest.
const WIDTHS_SHOWN = 3;

export function experimentPage(name) {
  const title = [span({ class: "kind" }, "Experiment "), bdi(name)];
  const load = async () => ({
    found: isId(name) && (await find(path`experiments/${name}`)),
    metric: currentParameters().metric,
  });
  const content = live(load, render, () => RESULTS_SECONDS);
  const controls = steady((...state) => ending(name, content.refresh, ...state));

  function render({ found, metric }) {
    if (!found) return notice("warn", "No experiment has this name.");
    metric = Object.hasOwn(METRICS, metric) ? metric : found.deciding_metric;
    const choices = Object.entries(METRICS).map(([value, [text]]) => [value, text]);
    const onChoice = (metric) => {
      remember({ metric });
      content.refresh();
    };
    const names = found.variants.map((variant) => variant.name);
    return [
      found.stale && notice("warn", BEHIND),
      // Not a notice, whose backticks would turn a part of a variant's name into code.
      p(
        { class: `notice ${!found.sample_ratio_ok ? "bad" : found.winner ? "good" : "warn"}`, role: "status" },
        found.verdict,
      ),
      summary(found),
      panel(
        "Lift over the control",
        INTERVAL,
        menu("Metric", choices, metric, onChoice),
        narrowing(found, metric),
        variants(found, metric),
        p({ class: "muted" }, COUNTED),
      ),
      controls(found.state, names, found.winner, found.adopted),
    ];
  }

  return [heading(title, "Which variant earns more, and how sure that is."), content];
}

function summary({ state, placement, started_at, stopped_at, variants }) {
  const link = a({ href: address("placements", { id: placement }), id: "placement" }, bdi(placement));
  const [users, crossed] = ["users", "crossed"].map((key) => variants.reduce((sum, one) => sum + one[key], 0));
  return p(
    badge(state, state === "running" ? "good" : ""),
    [
      " On ",
      link,
      ", started ",
      when(started_at),
      stopped_at && [", stopped ", when(stopped_at)],
      `. ${count(users, "user")}`,
    ],
    crossed > 0 && `, of whom ${whole(crossed)} also met another variant before they signed in`,
    ".",
  );
}

function narrowing({ history, variants }, metric) {
  const estimates = (n) =>
    history.map((look) => ({ day: Date.parse(look.time) / DAY, ...look.variants[n].metrics[metric] }));
  const series = variants
    .map(({ name }, n) => ({ name, tone: TONES[n - 1], points: estimates(n).filter(({ lift }) => lift !== null) }))
    .filter(({ points }) => points.length);
  if (!series.length) return nothing("There are too few users so far, or too few who acted.");

  const [all, latest] = [series.flatMap(({ points }) => points), series.map(({ points }) => points.at(-1))];
  const reach = WIDTHS_SHOWN * Math.max(...latest.map(({ low, high }) => (high - low) / 2));
  const [lowest, highest] = [
    Math.min(...latest.map(({ lift }) => lift)) - reach,
    Math.max(...latest.map(({ lift }) => lift)) + reach,
  ];
  const ends = all.flatMap(({ low, high }) => [Math.max(low, lowest), Math.min(high, highest)]);
  const [first, last] = [Math.min(...all.map(({ day }) => day)), latest[0].day];
  const x = timeAxis(first, last);
  const y = { ...roundScale([0, ...ends], { smallestStep: 0.001 }), format: signedPercent, title: METRICS[metric][0] };
  const marks = series.map(({ tone, points }) => [
    band(
      x,
      y,
      tone,
      points.map(({ day, low, high }) => [day, low, high]),
    ),
    curve(
      x,
      y,
      tone,
      points.map(({ day, lift }) => [day, lift]),
    ),
  ]);
  const zero = curve(
    x,
    y,
    "total",
    x.ends.map((end) => [end, 0]),
  );
  return [plot(`Lift in ${y.title.toLowerCase()} over time, with its interval`, x, y, [marks, zero]), legend(series)];
}

function variants(experiment, metric) {
  const [title, format] = METRICS[metric];
  const row = (variant, n) => {
    const { mean, lift, low, high } = variant.metrics[metric];
    const tone = low > 0 ? "good" : high < 0 ? "bad" : "";
    const interval = lift !== null && ` The lift is between ${signedPercent(low)} and ${signedPercent(high)}.`;
    return [
      bdi(variant.name),
      whole(variant.users),
      mean === null ? "–" : format(mean),
      lift === null ? (n ? "–" : "control") : badge(signedPercent(lift), tone),
      [describe(variant), interval],
    ];
  };
  return table({ Variant: "", Users: "number", [title]: "number minor", Lift: "number" }, experiment.variants.map(row));
}

function describe({ hidden, options: { strategy, ...others } }) {
  if (hidden) return "Shows nothing.";
  const changes = Object.entries(others).map(([name, value]) => `${words(name)}: ${plain(value)}`);
  return `${[STRATEGIES[strategy], ...changes].filter(Boolean).join("; ") || "The placement's own options"}.`;
}

function ending(name, refresh, state, names, winner, adopted) {
  const [route, isRunning] = [path`experiments/${name}`, state === "running"];
  const [change, remove] = [actions(refresh), actions((hasWorked) => hasWorked && go(address("experiments")))];
  const chosen = menu(
    "Variant to adopt",
    names.map((one) => [one, one]),
    winner,
    () => {},
  );
  const adopt = change.button(
    isRunning ? "Stop and adopt" : "Adopt",
    "POST",
    `${route}/stop`,
    { class: "primary" },
    () => ({ adopt: chosen.value }),
  );
  const confirmation = remove.button("Yes, delete it and its results", "DELETE", route);
  const deletion = span(button({ onclick: () => fill(deletion, confirmation).firstChild.focus() }, "Delete"));
  return panel(
    isRunning ? "End it" : "Ended",
    adopted ? `“${adopted}” was adopted.` : "Adopting a variant makes it the placement's own, for everyone.",
    div(
      { class: "action" },
      !adopted && [chosen, adopt],
      isRunning ? change.button("Stop only", "POST", `${route}/stop`) : deletion,
      change.refusal,
      remove.refusal,
    ),
  );
}
