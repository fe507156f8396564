// How a model did on each kind of question that the API is asked.

import { metric, whole, words } from "../shared/format.js";
import { KINDS } from "../shared/glossary.js";
import { nothing, panel, table } from "../shared/widgets.js";
import { carriedOver, lead, mayBeChance } from "./quality.js";

const TITLE = "By kind of question";

export function kinds(model) {
  const measured = Object.entries(model.metrics.kinds ?? {});
  if (!measured.length) return panel(TITLE, null, nothing("This was not measured for this version."));
  return panel(
    TITLE,
    `${carriedOver(model)}NDCG@${model.metrics.k}, by what was known of the user when the list was made.`,
    table({ Kind: "", Lists: "minor number", Model: "number", Trending: "number" }, measured.map(row)),
  );
}

function row([kind, { questions, model, trending }]) {
  const [name, meaning = ""] = KINDS[kind] ?? [words(kind)];
  const doubt = mayBeChance(model, trending) ? ", which may be chance" : "";
  const note = `${meaning} The model is ${lead(model, trending)} trending${doubt}.`;
  return [name, whole(questions), metric(model.mean), metric(trending.mean), note];
}
