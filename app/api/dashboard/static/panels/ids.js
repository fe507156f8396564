// Help with an id that names nothing.

import { address } from "../shared/address.js";
import { html } from "../shared/dom.js";
import { notice } from "../shared/widgets.js";

/** Spaces come along when an id is copied, and cannot be seen. */
export function spaceHint(page, id) {
  const trimmed = id.trim();
  if (!trimmed || trimmed === id) return null;
  const link = html.a({ href: address(page, { id: trimmed }) }, html.bdi(trimmed));
  return notice("warn", "This id begins or ends with a space. Did you mean ", link, "?");
}
