// Finding items, and what keeps one out of lists.

import { find, getUpTo, isId, path } from "./api.js";
import { isFuture } from "./format.js";

/** The first `count` items that hold these words, best match first. With no words, the oldest items. */
export function search(text, count) {
  return getUpTo(count, "items", "items", text.trim() ? { q: text, order: "match" } : {});
}

export async function findItem(id) {
  return isId(id) ? find(path`items/${id}`) : null;
}

/** Titles by id, for replies that name items by id alone. */
export async function titles(ids) {
  const items = await Promise.all([...new Set(ids)].map(findItem));
  return new Map(items.filter(Boolean).map((item) => [item.item_id, item.title]));
}

/** Why no list holds this item, or null if any may. */
export function whyUnlisted({ available, expires_at, published_at }) {
  if (!available) return "retired";
  if (expires_at && Date.parse(expires_at) <= Date.now()) return "expired";
  return isFuture(published_at) ? "not yet published" : null;
}
