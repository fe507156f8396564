// Searching the catalogue.

import { search } from "../catalogue.js";
import { fill, html } from "../dom.js";
import { paged } from "../paged.js";
import { badge, heading, itemLine, panel } from "../widgets.js";

const { button, code, div, form, input, li } = html;

export function itemsPage() {
  const field = input({ type: "search", "aria-label": "Title or id", placeholder: "Title or id", maxlength: 256 });
  const results = div(listing(""));
  const onsubmit = (event) => {
    event.preventDefault();
    fill(results, listing(field.value));
  };
  const tools = form({ class: "tools", role: "search", onsubmit }, field, button("Search"));
  return [heading("Items", "Open one to see its neighbours.", tools), panel("Catalogue", null, results)];
}

function listing(text) {
  const row = (item) =>
    li(itemLine(item), !item.available && badge("unavailable", "warn"), item.title && code(item.item_id));
  return paged(
    (cursor) => search(text, 25, cursor),
    (page) => page.items.map(row),
    text ? "No item matches." : "No items yet. They come with events, or from `rather import-items FILE`.",
  );
}
