// A user's events: how many there are, and those of one type or of all.

import { currentParameters, remember } from "../shared/address.js";
import { getUpTo, path } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { count, whole } from "../shared/format.js";
import { listing } from "../shared/listing.js";
import { badge, itemLine, menu, nothing, when } from "../shared/widgets.js";
import { dislikeTypes } from "./dislikes.js";
import { spaceHint } from "./ids.js";

const { div, li, p, ul } = html;

const FIRST_ROWS = 10;

export function userHistory(userId) {
  const element = listing("events", FIRST_ROWS, load, render);

  async function load(length) {
    const { type } = currentParameters();
    const query = { details: true, totals: true, type: type || [] };
    const [page, disliking] = await Promise.all([
      getUpTo(length, path`users/${userId}/interactions`, "interactions", query),
      dislikeTypes(),
    ]);
    return { ...page, type, disliking };
  }

  function render({ interactions, total, types, type, disliking }) {
    if (!Object.keys(types).length) return [spaceHint("users", userId), nothing("No events from this user.")];
    const row = (event) =>
      li(
        div(itemLine(event), p({ class: "muted" }, when(event.timestamp))),
        badge(event.type, disliking.includes(event.type) ? "bad" : ""),
      );
    const shown = interactions.length < total ? `${whole(interactions.length)} of ` : "";
    return [
      div({ class: "action" }, typeMenu(types, type), p({ class: "muted" }, shown, count(total, "event"))),
      ul({ class: "rows" }, interactions.map(row)),
    ];
  }

  function typeMenu(types, chosen) {
    // The address may name a type that this user has no event of.
    const counts = Object.entries({ ...(chosen && { [chosen]: 0 }), ...types });
    const choices = [["", "All types"], ...counts.map(([name, events]) => [name, `${name} (${whole(events)})`])];
    return menu("Type", choices, chosen, (type) => {
      remember({ type, events: null });
      element.refresh();
    });
  }

  return element;
}
