// One item, and its neighbours.

import { get, path } from "../api.js";
import { bar } from "../charts/bars.js";
import { roundScale } from "../charts/scale.js";
import { fill, html } from "../dom.js";
import { count, plain, score } from "../format.js";
import { live } from "../live.js";
import { beside, facts, heading, itemLine, nothing, notice, panel, staleNotice, titleOf, when } from "../widgets.js";

const { b, bdi, code, li, ol } = html;

export function itemPage(id) {
  const title = bdi(id);
  const details = live(
    () => get(path`items/${id}`),
    (item) => {
      fill(title, titleOf(item));
      return describe(item);
    },
  );
  return [
    heading(title, "An item, and those that the model places nearest to it."),
    beside(
      "wide-last",
      panel("Details", null, details),
      panel(
        "Neighbours",
        "Most similar first.",
        live(() => get(path`items/${id}/similar`, { details: true }), neighbours),
      ),
    ),
  ];
}

function describe(item) {
  return facts([
    ["Id", code(item.item_id)],
    ["Categories", item.categories.join(", ") || "none"],
    ["Available", item.available ? "yes" : "no"],
    ["Published", when(item.published_at)],
    ["Expires", item.expires_at ? new Date(item.expires_at).toLocaleString("en") : "never"],
    ["Vector", item.vector ? count(item.vector.length, "number") : "none"],
    ...Object.entries(item.attributes).map(([name, value]) => [name, plain(value)]),
  ]);
}

function neighbours(list) {
  const x = roundScale([0, ...list.items.map((item) => item.score)]);
  const row = (item) => li(itemLine(item), bar(x, { value: item.score, tone: "first" }), b(score(item.score)));
  return [
    staleNotice(list),
    list.strategy === "popular" &&
      notice("good", "Nothing is known about this item yet, so these are the popular ones."),
    list.items.length ? ol({ class: "rows ranked" }, list.items.map(row)) : nothing("No other item is available."),
  ];
}
