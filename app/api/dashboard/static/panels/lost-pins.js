// Pins that will not show, each with the reason.

import { call } from "../shared/api.js";
import { familyOf, findItem } from "../shared/catalogue.js";
import { fullName } from "../shared/widgets.js";
import { inPagesWords } from "./api-words.js";

// Each takes a request of its own.
const MOST_CHECKED = 10;
// The preview has its own words for the last two.
const HARMLESS = ["listed", "other_variant", "asked_about", "hidden", "unknown"];

/** For the preview that was `asked`, and gave `items`. A pin that has yet to start is tried on its first day. */
export async function pinWarnings(asked, { items, options }) {
  const now = asked.at ? Date.parse(asked.at) : Date.now();
  const isLater = (pin) => Date.parse(pin.starts_at) > now;
  const isOver = (pin) => Date.parse(pin.ends_at) <= now;
  const isShown = (pin) => pinnedAs(pin.item_id, items);
  const doubtful = (options?.pin ?? []).filter((pin) => isLater(pin) || !(isOver(pin) || isShown(pin)));

  async function check(pin) {
    const { why, items } = await call("POST", "previews", {
      ...asked,
      why: pin.item_id,
      at: isLater(pin) ? pin.starts_at : asked.at,
    });
    if (HARMLESS.includes(why.code)) return [];
    const item = await findItem(pin.item_id);
    const [name, family] = [fullName(item ?? pin), item && !options.variants && familyOf(item)];
    const standIn = family && pinnedAs(family, items);
    const outcome = standIn
      ? `${fullName(standIn)} ${isLater(pin) ? "will stand" : "stands"} in for the pin of ${name}.`
      : `The pin of ${name} ${isLater(pin) ? "will" : "does"} not show.`;
    return `${outcome} ${inPagesWords(why.text)}`;
  }

  return (await Promise.all(doubtful.slice(0, MOST_CHECKED).map(check))).flat();
}

function pinnedAs(name, items) {
  return items.find((item) => item.source === "pinned" && [item.item_id, item.family].includes(name));
}
