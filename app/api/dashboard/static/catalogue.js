// Finding items, and their titles.

import { get, path } from "./api.js";

/** A page of the items that hold these words. One whose id is exactly `text` comes first, and only once. */
export async function search(text, limit, cursor = "") {
  const page = await get("items", { q: text, limit, cursor });
  const isExact = (item) => item.item_id === text;
  // A short id such as "7" is part of many others, and may be pages away.
  const exact = !cursor && text && (page.items.find(isExact) ?? (page.next_cursor && (await lookUp(text))));
  return { ...page, items: [exact, ...page.items.filter((item) => !isExact(item))].filter(Boolean) };
}

/** Titles by id, for replies that name items by id alone. */
export async function titles(ids) {
  const items = await Promise.all([...new Set(ids)].map(lookUp));
  return new Map(items.filter(Boolean).map((item) => [item.item_id, item.title]));
}

function lookUp(id) {
  return get(path`items/${id}`).catch(() => null);
}
