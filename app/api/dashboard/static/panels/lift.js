// An experiment's lift over the control: how its interval has narrowed, and each variant's figures.

import { band, curve, legend, plot } from "../charts/plot.js";
import { roundScale } from "../charts/scale.js";
import { DAY, timeAxis } from "../charts/time.js";
import { html } from "../shared/dom.js";
import { exactPercent, money, signed, signedPercent, whole, withCurrency } from "../shared/format.js";
import { badge, menu, nothing, panel, table } from "../shared/widgets.js";

const { bdi, p } = html;

const METRICS = {
  revenue: ["Revenue per user", money],
  conversion: ["Users who bought", exactPercent],
  click: ["Users who clicked", exactPercent],
};
const TONES = ["first", "second", "third", "fourth"];
const INTERVAL =
  "In 19 tests of 20, the band holds the true lift however often you look. So a band that is clear of 0 is strong" +
  " evidence, not proof, and it may touch 0 again. Go by the latest.";
const COUNTED =
  "Purchases and revenue count all that a user did after their first list, whether or not they clicked. Lifts allow" +
  " for what each user did in the two weeks before, so they differ a little from the ratio of the means.";
const NO_CLICKS = "A hidden shelf cannot be clicked, so clicks are not compared with it.";
// The first intervals are so wide that they would flatten the rest, so the axis ends at so many times the latest.
const WIDTHS_SHOWN = 3;
const CROWD = 1000;

/** `asked` is a metric's name. */
export function lift(experiment, asked, onChoice) {
  const metric = Object.hasOwn(METRICS, asked) ? asked : experiment.deciding_metric;
  const choices = Object.entries(METRICS).map(([value, [text]]) => [value, text]);
  const chart = narrowing(experiment, metric);
  const hasHoldOut = metric === "click" && experiment.variants.some((variant) => variant.hidden);
  return panel(
    "Lift over the control",
    INTERVAL,
    menu("Metric", choices, metric, onChoice),
    chart ?? (!hasHoldOut && nothing("There are too few users, or too few who acted.")),
    variants(experiment, metric),
    p({ class: "muted" }, hasHoldOut ? NO_CLICKS : COUNTED),
  );
}

function narrowing({ history, variants }, metric) {
  const estimates = (n) =>
    history.map((look) => ({ day: Date.parse(look.time) / DAY, ...look.variants[n].metrics[metric] }));
  const series = variants
    .map(({ name }, n) => ({ name, tone: TONES[n - 1], points: estimates(n).filter(({ lift }) => lift !== null) }))
    .filter(({ points }) => points.length);
  if (!series.length) return null;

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

function variants({ variants, revenue_cap, currency }, metric) {
  const [title, format] = METRICS[metric];
  const isCapped = metric === "revenue" && revenue_cap !== null;
  const inMoney = (amount) => withCurrency(signed(CROWD * amount), currency);
  const row = (variant, n) => {
    const { mean, lift, low, high, uncapped_mean, gain = null, gain_low, gain_high } = variant.metrics[metric];
    const ranges = [
      lift !== null && `The lift is likely ${signedPercent(low)} to ${signedPercent(high)}.`,
      gain !== null &&
        `For every ${whole(CROWD)} users: ${inMoney(gain)}, likely ${inMoney(gain_low)} to ${inMoney(gain_high)}.`,
    ];
    return [
      bdi(variant.name),
      whole(variant.users),
      ...[mean, ...(isCapped ? [uncapped_mean] : [])].map((value) => (value === null ? "–" : format(value))),
      lift === null ? (n ? "–" : "control") : badge(signedPercent(lift), low > 0 ? "good" : high < 0 ? "bad" : ""),
      ranges.filter(Boolean).join(" "),
    ];
  };
  const means = { [title]: "number minor", ...(isCapped && { Uncapped: "number minor" }) };
  return table({ Variant: "", Users: "number", ...means, Lift: "number" }, variants.map(row));
}
