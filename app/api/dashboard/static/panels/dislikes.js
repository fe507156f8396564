// What a user has disliked, under any type of event that acts as a dislike.

import { get, getUpTo, path } from "../shared/api.js";

const MOST_DISLIKES = 1000;

export async function dislikeTypes() {
  const { event_types } = await get("status");
  return Object.keys(event_types).filter((name) => (event_types[name].acts_as ?? name) === "dislike");
}

/** The disliked items, latest first. With `itemIds`, only those among them. */
export async function dislikedItems(userId, itemIds = []) {
  const type = await dislikeTypes();
  if (!type.length) return [];
  const query = { type, item_id: itemIds, details: true };
  const { interactions } = await getUpTo(MOST_DISLIKES, path`users/${userId}/interactions`, "interactions", query);
  return [...new Map(interactions.map(({ item_id, title }) => [item_id, { item_id, title }])).values()];
}
