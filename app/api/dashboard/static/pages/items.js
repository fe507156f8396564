// Searching the catalogue.

import { currentParameters, remember } from "../shared/address.js";
import { search, whyUnlisted, withProducts } from "../shared/catalogue.js";
import { html } from "../shared/dom.js";
import { listing } from "../shared/listing.js";
import { badge, heading, itemLine, itemLink, nothing, panel } from "../shared/widgets.js";

const { button, code, form, input, li, span, ul } = html;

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
  return [heading("Items", "Open one to see its variants and its neighbours.", tools), panel("Catalogue", null, results)];
}

/** The items that match `text()`. */
export function matches(text) {
  async function load(length) {
    const words = text();
    const found = await search(words, length);
    return { ...found, words, items: await withProducts(found.items) };
  }
  const render = ({ items, words }) =>
    items.length ? ul({ class: "rows" }, items.map(row)) : nothing(words ? "No item matches." : NO_ITEMS);
  return listing("rows", FIRST_ROWS, load, render);
}

function row(item) {
  const bar = whyUnlisted(item);
  const product = item.product && span({ class: "muted product" }, "Variant of ", itemLink(item.product));
  return li(itemLine(item), product, bar && badge(bar, "warn"), item.title && code(item.item_id));
}
