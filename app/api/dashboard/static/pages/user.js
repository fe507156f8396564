// One user: what they did, what they are offered, and why.

import { get, path } from "../api.js";
import { titles } from "../catalogue.js";
import { html } from "../dom.js";
import { score, signed } from "../format.js";
import { live } from "../live.js";
import { paged } from "../paged.js";
import { badge, beside, heading, itemLine, itemLink, nothing, notice, panel, staleNotice, when } from "../widgets.js";
import { comparison, partTone } from "./comparison.js";
import { marginSpread } from "./margins.js";
import { userLookup } from "./users.js";

const { b, bdi, div, li, ol, p, span } = html;

const REASONS = 3;
const STALE_SECONDS = 5;
const AND = new Intl.ListFormat("en-GB");

export function userPage(id) {
  return [
    heading(
      [span({ class: "kind" }, "User "), bdi(id)],
      "What this user did, and what they would rather see next.",
      userLookup(),
    ),
    beside(
      "wide-last",
      panel("History", "Newest first.", history(id)),
      panel("Recommendations", "Best first, each with its score and the parts that sum to it.", recommendations(id)),
    ),
    beside(
      "even",
      panel("Compare two items", "The margin is the first score less the second.", comparison(id)),
      panel("Easy and hard negatives", "Margins of items in the history over unseen ones.", marginSpread(id)),
    ),
  ];
}

function history(id) {
  const row = (event) =>
    li(
      div(itemLine(event), p({ class: "muted" }, when(event.timestamp))),
      badge(event.type, event.type === "dislike" ? "bad" : ""),
    );
  return paged(
    (cursor) => get(path`users/${id}/interactions`, { details: true, limit: 10, cursor }),
    (page) => page.interactions.map(row),
    "No events from this user.",
  );
}

function recommendations(id) {
  async function load() {
    const list = await get(path`users/${id}/recommendations`, { details: true, explain: true });
    for (const item of list.items) item.because = item.because.filter((it) => it.contribution > 0).slice(0, REASONS);
    const reasons = list.items.flatMap((item) => item.because);
    const known = await titles(list.stale ? [] : reasons.map((reason) => reason.item_id));
    for (const reason of reasons) reason.title = known.get(reason.item_id);
    return list;
  }
  const render = (list) => [
    staleNotice(list),
    list.strategy === "popular" && notice("good", `This is the popular list: ${whyPopular(list)}.`),
    list.items.length
      ? ol({ class: "rows ranked" }, list.items.map(recommendation))
      : nothing("Nothing left to offer."),
  ];
  return live(load, render, (list) => list.stale && STALE_SECONDS);
}

function whyPopular(list) {
  return list.model_version === null ? "no model has been trained yet" : "this user has no history to go by";
}

function recommendation(item) {
  const part = ([name, value]) => span({ class: `part ${partTone(name)}` }, `${name} ${signed(value)}`);
  const parts = p({ class: "parts" }, Object.entries(item.parts).filter(([, value]) => value).map(part));
  const scored = div({ class: "scored" }, itemLine(item), b(score(item.score)));
  return li(div(scored, div({ class: "reasons muted" }, p(because(item.because)), parts)));
}

function because(reasons) {
  if (!reasons.length) return "No one item in the history speaks for it";
  const links = reasons.map(itemLink);
  const pieces = AND.formatToParts(links.map(String));
  return ["Because of ", pieces.map(({ type, value }) => (type === "element" ? links.shift() : value))];
}
