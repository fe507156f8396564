// Calls the public API. Paths are relative, so that the dashboard also works below a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A tag for paths that hold ids: path`users/${id}/margin`. */
export function path(literals, ...ids) {
  return String.raw(literals, ...ids.map(encodeURIComponent));
}

export function get(route, query = {}) {
  return call("GET", `${route}?${new URLSearchParams(query)}`);
}

export async function call(method, route) {
  const key = currentKey();
  const reply = await fetch(route, { method, headers: authorization(key) }).catch(() => {
    throw new ApiError(503, "The service does not answer.");
  });
  if (reply.ok) return reply.status === 204 ? null : reply.json();

  // A proxy's error page is not JSON.
  const { detail } = await reply.json().catch(() => ({ detail: `The service answered ${reply.status}.` }));
  // A 403 to a request without a key is about the host's name, which no key cures.
  const needsKey = reply.status === 401 || (reply.status === 403 && key);
  if (!needsKey) throw new ApiError(reply.status, detail);
  if (key === currentKey()) await askForKey(key && (reply.status === 401 ? "That key is not valid." : detail));
  return call(method, route);
}

function authorization(key) {
  // A header holds bytes, one to a character.
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}
