// A listing that grows on request, and keeps its length in the address.

import { currentParameters, remember } from "./address.js";
import { get } from "./api.js";
import { html } from "./dom.js";
import { live } from "./live.js";

// Each press shows five times as many rows, so that a few presses reach the end of a long history.
const GROWTH = 5;
const LARGEST_STEP = 1000;
const LONGEST_LIST = 1000;

/** Shows `render(await load(length))`, and a button if that reply has `more`. `parameter` holds the length. */
export function listing(parameter, firstLength, load, render) {
  const length = () => Math.max(firstLength, parseInt(currentParameters()[parameter]) || 0);

  async function showMore() {
    const shown = length();
    remember({ [parameter]: Math.min(shown * GROWTH, shown + LARGEST_STEP) });
    await element.refresh();
    // A keyboard carries on from the first new row.
    element.querySelector(`.rows > :nth-child(${shown + 1}) a`)?.focus({ preventScroll: true });
  }

  const element = live(
    () => load(length()),
    (reply) => [render(reply), reply.more && html.button({ class: "more", onclick: showMore }, "Show more")],
  );
  return element;
}

/** A ranked list of this length, with its items' titles, as `listing` wants it. */
export async function getRanked(length, route, query = {}) {
  const k = Math.min(length, LONGEST_LIST);
  const list = await get(route, { ...query, k, details: true, track: false });
  return { ...list, more: list.items.length === k && k < LONGEST_LIST };
}
