// Any two items, and the parts of one user's margin between them.

import { get, path } from "../api.js";
import { bars } from "../charts/bars.js";
import { html } from "../dom.js";
import { brief, score, signed, words } from "../format.js";
import { live } from "../live.js";
import { picker } from "../picker.js";
import { itemLink, nothing, staleNotice } from "../widgets.js";

const { b, div, p } = html;

const TONES = new Map([
  ["taste", "first"],
  ["trend", "second"],
  ["covisits", "third"],
]);

export function partTone(name) {
  return TONES.get(name) ?? "fourth";
}

/** Starts with the user's best item against the one that the popular list would show. */
export function comparison(userId) {
  const list = (strategy) => get(path`users/${userId}/recommendations`, { k: 2, details: true, strategy });
  return live(
    () => Promise.all([list("personalized"), list("popular")]),
    ([own, popular]) => {
      const best = own.items[0];
      return compare(userId, [best, popular.items.find((item) => item.item_id !== best?.item_id)]);
    },
  );
}

function compare(userId, pair) {
  const load = async () => {
    const [positive, negative] = pair.map((item) => item?.item_id);
    return positive && negative ? get(path`users/${userId}/margin`, { positive, negative }) : null;
  };
  const result = live(load, (reply) => (reply ? verdict(reply, pair) : nothing("Pick two items.")));
  result.ariaLive = "polite";
  const pickers = ["First item", "Second item"].map((name, n) =>
    picker(name, pair[n], (item) => {
      pair[n] = item;
      result.refresh();
    }),
  );
  return [div({ class: "pair" }, pickers), result];
}

function verdict(reply, [first, second]) {
  const { margin, positive, negative } = reply;
  const side = (item, scored) => [itemLink(item), ` (${score(scored.score)}${scored.seen ? ", seen" : ""})`];
  const relation = margin
    ? [margin > 0 ? " leads " : " trails ", side(second, negative), " by ", b(score(Math.abs(margin)))]
    : [" ties with ", side(second, negative)];
  const parts = Object.entries(reply.parts).map(([name, value]) => ({
    name: words(name),
    value,
    tone: partTone(name),
  }));
  return [
    staleNotice(reply),
    p({ class: "verdict" }, side(first, positive), relation, "."),
    bars([...parts, { name: "Margin", value: margin, tone: "total" }], signed, brief),
  ];
}
