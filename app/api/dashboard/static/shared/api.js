// Calls the public API. Paths are relative, so that the dashboard also works below a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

// Twice the service's own deadline for its database, so that its more telling error comes first.
const TIMEOUT_SECONDS = 10;
const LARGEST_PAGE = 1000;
const NO_ADMIN_KEY =
  "The dashboard needs an admin key, and this service has only `RATHER_API_KEY`." +
  " Set `RATHER_ADMIN_KEY` too, restart the service, and reload this page.";

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get isPassing() {
    return this.status >= 500 || this.status === 429;
  }
}

/** The API's rule for ids. It is checked here too, because a browser would read ".." in a path as a step up. */
export function isId(text) {
  return /^(?!\.\.?$)\P{Cc}{1,256}$/u.test(text);
}

/** A tag for paths that hold ids: path`users/${id}/margin`. */
export function path(literals, ...ids) {
  return String.raw(literals, ...ids.map(encodeURIComponent));
}

/** An array in `query` repeats its parameter. */
export function get(route, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return call("GET", `${route}?${new URLSearchParams(pairs)}`);
}

/** Null if there is no such thing. */
export function find(route) {
  return get(route).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

/** The first `count` entries of a paged route's `field`, and whether there are `more`. */
export async function getUpTo(count, route, field, query) {
  let [entries, page] = [[], { next_cursor: "" }];
  while (page.next_cursor !== null && entries.length < count) {
    const limit = Math.min(count - entries.length, LARGEST_PAGE);
    page = await get(route, { ...query, limit, cursor: page.next_cursor });
    entries = entries.concat(page[field]);
  }
  return { ...page, [field]: entries, more: page.next_cursor !== null };
}

export async function call(method, route, json) {
  const key = currentKey();
  const { status, body } = await send(method, route, key, json);
  if (status === 204 || (status < 300 && body)) return body;

  // A 403 to a request without a key is about the host's name, which no key cures.
  const needsKey = status === 401 || (status === 403 && key);
  if (!needsKey) throw new ApiError(status, body?.detail ?? `Something in front of the service answered ${status}.`);
  const access = await send("GET", "dashboard/access.json");
  if (access.body?.has_admin_key === false) throw new ApiError(status, NO_ADMIN_KEY);
  if (key === currentKey()) await askForKey(key && (status === 401 ? "That key is not valid." : body?.detail));
  return call(method, route, json);
}

/** The `body` is null unless it is JSON: a proxy's error page is not. */
async function send(method, route, key, json) {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const headers = { ...authorization(key), ...(json && { "Content-Type": "application/json" }) };
    const reply = await fetch(route, { method, headers, body: JSON.stringify(json), signal });
    const isJson = reply.headers.get("Content-Type")?.includes("json") && reply.status !== 204;
    return { status: reply.status, body: isJson ? await reply.json() : null };
  } catch {
    const fault = signal.aborted ? `has not answered in ${TIMEOUT_SECONDS} seconds` : "cannot be reached";
    throw new ApiError(503, `The service ${fault}.`);
  }
}

function authorization(key) {
  // A header holds bytes, one to a character.
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}
