// Horizontal bars that grow from zero, either way.

import { html, svg } from "../shared/dom.js";
import { marker } from "./plot.js";
import { roundScale } from "./scale.js";

const { line, rect, text } = svg;

/** Named bars over one axis. Each row is { name, value, tone }, with `low` and `high` if it has an interval. */
export function bars(rows, format, tickFormat) {
  const x = roundScale([0, ...rows.flatMap(({ value, low = value, high = value }) => [low, high])]);
  const ticks = x.ticks.map((tick) => text({ x: `${x.at(tick)}%`, y: 13 }, tickFormat(tick)));
  return html.div(
    { class: "bars" },
    rows.map((row) => html.div(html.span(row.name), bar(x, row, marker(x, 0)), html.b(format(row.value)))),
    html.div(html.span(), svg.svg({ class: "x-axis", "aria-hidden": true }, ticks)),
  );
}

export function bar(x, { value, low, high, tone }, ...marks) {
  const [start, end] = [Math.min(value, 0), Math.max(value, 0)].map(x.at);
  return svg.svg(
    { class: `bar ${tone}`, "aria-hidden": true },
    rect({ x: `${start}%`, width: `${end - start}%`, y: "25%", height: "50%", rx: 2 }),
    low < high && line({ class: "interval", x1: `${x.at(low)}%`, x2: `${x.at(high)}%`, y1: "50%", y2: "50%" }),
    marks,
  );
}
