// A listing that grows by a page at a time.

import { html } from "./dom.js";
import { live } from "./live.js";
import { nothing } from "./widgets.js";

/** `load(cursor)` gives a page, and `rows(page)` its <li> elements. `empty` is what to say if there are none. */
export function paged(load, rows, empty, cursor = "") {
  return live(
    () => load(cursor),
    (page) => {
      const list = html.ul({ class: "rows", tabindex: -1 }, rows(page));
      if (!list.children.length) return nothing(empty);
      // The button that had the focus is gone, so a keyboard carries on from the new rows.
      if (cursor) queueMicrotask(() => list.focus({ preventScroll: true }));
      const showMore = (event) => event.target.replaceWith(paged(load, rows, empty, page.next_cursor));
      return [list, page.next_cursor && html.button({ class: "more", onclick: showMore }, "Show more")];
    },
  );
}
