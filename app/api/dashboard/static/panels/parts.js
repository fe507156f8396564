// The parts of listed items' scores.

import { html } from "../shared/dom.js";
import { signed } from "../shared/format.js";
import { partTone, partsKey } from "../shared/glossary.js";

export function partsLine(item) {
  const part = ([name, value]) => html.span({ class: `part ${partTone(name)}` }, `${name} ${signed(value)}`);
  return html.p({ class: "parts" }, partsOf(item).map(part));
}

export function keyOfParts(items) {
  return partsKey(items.flatMap((item) => partsOf(item).map(([name]) => name)));
}

/** Those that do not round to nothing. */
function partsOf(item) {
  return Object.entries(item.parts ?? {}).filter(([, value]) => signed(value) !== signed(0));
}
