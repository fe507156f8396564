// How one user's margins are spread, against easy negatives and against hard ones.

import { get, path } from "../shared/api.js";
import { columns, marker, plot } from "../charts/plot.js";
import { roundScale, roundStep, scale } from "../charts/scale.js";
import { html } from "../shared/dom.js";
import { brief, percent } from "../shared/format.js";
import { live } from "../shared/live.js";
import { nothing, staleNotice } from "../shared/widgets.js";

const DRAWS = 500;
const BINS = 30;
const NEGATIVES = [
  { sampler: "uniform", name: "Easy, against any item", tone: "first" },
  {
    sampler: "hard",
    name: "Hard, against the items that score highest",
    tone: "third",
    xTitle: "Margin: the gap in score",
  },
];

export function marginSpread(userId) {
  const draw = async (kind) => {
    const reply = await get(path`users/${userId}/margins`, { n: DRAWS, sampler: kind.sampler });
    return { ...kind, ...reply, margins: reply.margins.map(({ margin }) => margin) };
  };
  async function load() {
    const samples = await Promise.all(NEGATIVES.map(draw));
    return { samples, stale: samples.some((sample) => sample.stale) };
  }
  return live(load, render);
}

function render({ samples, stale }) {
  if (samples.some(({ auc }) => auc === null)) return nothing("This needs one item that was chosen, and one unseen.");
  // Both charts share their axes, so that they can be compared.
  const all = [0, ...samples.flatMap(({ margins }) => margins)];
  const [low, high] = [Math.min(...all), Math.max(...all)];
  const width = roundStep(high - low, BINS);
  const histograms = samples.map(({ margins }) => histogram(margins, width));
  const x = { ...scale(low - width, high + width, { pieces: 6 }), format: brief };
  const y = {
    ...roundScale([0, ...histograms.flat().map((bin) => bin.value)], { smallestStep: 0.01, pieces: 2 }),
    format: percent,
  };

  const chart = ({ name, tone, auc, xTitle }, n) => {
    const title = `${name}: the user's item wins ${percent(auc)} of pairs`;
    return plot(title, { ...x, title: xTitle }, { ...y, title }, [columns(x, y, tone, histograms[n]), marker(x, 0)]);
  };
  const caution = "The model learned from these same choices, so this finds faults, and does not measure quality.";
  return [
    staleNotice({ stale }),
    html.div({ class: "stacked" }, samples.map(chart)),
    html.p({ class: "muted" }, caution),
  ];
}

function histogram(margins, width) {
  return [...Map.groupBy(margins, (margin) => Math.floor(margin / width))].map(([bin, members]) => {
    const [from, to, value] = [bin * width, (bin + 1) * width, members.length / margins.length];
    return { from, to, value, label: `${brief(from)} to ${brief(to)}: ${percent(value)}` };
  });
}
