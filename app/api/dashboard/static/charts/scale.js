// Places numbers along an axis, in per cent, so that a chart fits any width while its text keeps its size.

const PIECES = 4;

/** Covers `low` to `high` exactly. `at(value)` runs from 0 to 100, and `ticks` are the round numbers within. */
export function scale(low, high, { smallestStep = 0, pieces = PIECES } = {}) {
  const step = Math.max(roundStep(high - low, pieces), smallestStep);
  return between(low, high, step);
}

/** Covers all of `values`, widened to end on round numbers. */
export function roundScale(values, { smallestStep = 0, pieces = PIECES } = {}) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const step = Math.max(roundStep(high - low, pieces), smallestStep);
  const start = Math.floor(low / step);
  return between(start * step, Math.max(Math.ceil(high / step), start + 1) * step, step);
}

/** 1, 2 or 5 times a power of ten, that cuts `span` into about this many pieces. */
export function roundStep(span, pieces) {
  const rough = (span || 1) / pieces;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough * 0.8);
}

function between(low, high, step) {
  const ticks = [];
  for (let n = Math.ceil(low / step - 1e-9); n <= high / step + 1e-9; n++) ticks.push(n * step || 0);
  return { ticks, at: (value) => (100 * (value - low)) / (high - low || 1) };
}
