// What reaches the service without being asked for each time: the catalogue, its texts, and messages of no use.

import { html } from "../shared/dom.js";
import { count, whole } from "../shared/format.js";
import { badge, beside, panel, table, when } from "../shared/widgets.js";

const { bdi, p, progress } = html;

const PULL_STATES = {
  waiting: ["waiting for a worker", ""],
  pulling: ["pulling now", ""],
  ok: ["up to date", "good"],
  failed: ["failed", "bad"],
};
const NAMES_SHOWN = 12;

export function sources({ catalogue_pull, encoder }) {
  const panels = [catalogue_pull && pull(catalogue_pull), encoder && encoding(encoder)].filter(Boolean);
  return panels.length > 1 ? beside("even", panels) : panels;
}

function pull({ source, state, succeeded_at, tried_at, items, changed, retired, failures, error, warnings }) {
  const found = () =>
    `: ${count(items, "item")}, of which ${whole(changed)} changed and ${whole(retired)} were retired.`;
  return panel(
    "Catalogue pull",
    ["From ", bdi(source), "."],
    p(
      badge(...PULL_STATES[state]),
      succeeded_at ? [" Last read in full ", when(succeeded_at), found()] : " It has not been read yet.",
    ),
    error && p(`It has failed ${count(failures, "time")} in a row, last `, when(tried_at), `. ${error}`),
    warnings.map((warning) => p({ class: "muted" }, warning)),
  );
}

function encoding({ model, embedded, waiting, problem }) {
  const all = embedded + waiting;
  const bar = waiting > 0 && [progress({ value: embedded, max: all, "aria-label": "Items read" }), " "];
  return panel(
    "Text encoder",
    ["It reads each item's words with ", bdi(model), "."],
    p(problem && [badge("stopped", "bad"), " "], bar, `${whole(embedded)} of ${count(all, "item")} read.`),
  );
}

/** A panel, or false if every message was of use. */
export function ignoredMessages({ ignored_events, interactions }) {
  const entries = Object.entries(ignored_events).sort(([, one], [, other]) => other.count - one.count);
  const row = ([name, { count, reason }]) => [bdi(name), whole(count), reason];
  const rest = entries.length - NAMES_SHOWN;
  return (
    entries.length > 0 &&
    panel(
      interactions ? "Ignored messages" : "Messages arrive, but all were ignored",
      "Each name has the reason why its latest message was of no use.",
      table({ Name: "", Messages: "number" }, entries.slice(0, NAMES_SHOWN).map(row)),
      rest > 0 && p({ class: "muted" }, `And ${count(rest, "rarer name")}.`),
    )
  );
}
