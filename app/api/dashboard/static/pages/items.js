// Searching the catalogue.

import { currentParameters, remember } from "../shared/address.js";
import { search, whyUnlisted } from "../shared/catalogue.js";
import { html } from "../shared/dom.js";
import { listing } from "../shared/listing.js";
import { badge, heading, itemLine, nothing, panel } from "../shared/widgets.js";

const { button, code, form, input, li, ul } = html;

const FIRST_ROWS = 25;
const NO_ITEMS = "No items yet. They come with events, or from `rather import-items FILE`.";

export function itemsPage() {
  const text = () => currentParameters().q ?? "";
  const results = matches(text);
  const label = "Title or id";
  const field = input({ type: "search", value: text(), "aria-label": label, placeholder: label, maxlength: 256 });
  const onsubmit = (event) => {
    event.preventDefault();
    remember({ q: field.value, rows: null });
    results.refresh();
  };
  const tools = form({ class: "tools", role: "search", onsubmit }, field, button("Search"));
  return [heading("Items", "Open one to see its neighbours.", tools), panel("Catalogue", null, results)];
}

/** The items that match `text()`. */
export function matches(text) {
  return listing(
    "rows",
    FIRST_ROWS,
    async (length) => ({ text: text(), ...(await search(text(), length)) }),
    ({ items, text }) =>
      items.length ? ul({ class: "rows" }, items.map(row)) : nothing(text ? "No item matches." : NO_ITEMS),
  );
}

function row(item) {
  const bar = whyUnlisted(item);
  return li(itemLine(item), bar && badge(bar, "warn"), item.title && code(item.item_id));
}
