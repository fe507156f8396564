// One user: what they did, what they are offered, and why.

import { find, isId, path } from "../shared/api.js";
import { describeCondition } from "../shared/conditions.js";
import { html } from "../shared/dom.js";
import { plain } from "../shared/format.js";
import { live, optional } from "../shared/live.js";
import { badge, beside, heading, notice, panel } from "../shared/widgets.js";
import { comparison } from "../panels/comparison.js";
import { userHistory } from "../panels/history.js";
import { spaceHint } from "../panels/ids.js";
import { marginSpread } from "../panels/margins.js";
import { opening } from "../panels/opening.js";
import { userOrders } from "../panels/orders.js";
import { recommendations } from "../panels/recommendations.js";
import { userLookup } from "./users.js";

const { bdi, p, span } = html;

const NOT_AN_ID = "No user can have this id. An id has up to 256 characters, no control characters, and is not . or ..";
const NEGATIVES =
  "Does the model know this user? Items that they chose are set against items that they did not, called negatives." +
  " Bars right of the line are pairs that their own item won.";

export function userPage(id) {
  const name = [span({ class: "kind" }, "User "), bdi(id)];
  const top = heading(name, "What this user did, and what they would rather see next.", userLookup());
  if (!isId(id)) return [top, notice("warn", NOT_AN_ID), spaceHint("users", id)];
  return [
    top,
    profile(id),
    opening(id),
    beside(
      "wide-last",
      panel("History", "Newest first.", userHistory(id)),
      panel("Recommendations", "Best first, each with its score and the parts that sum to it.", recommendations(id)),
    ),
    panel("Orders", "Newest first, each with what is left of it after refunds.", userOrders(id)),
    beside(
      "even",
      panel("Compare two items", "Why one stands above another. The margin is the gap in score.", comparison(id)),
      panel("Easy and hard negatives", NEGATIVES, marginSpread(id)),
    ),
  ];
}

function profile(id) {
  const line = (title, labels) =>
    labels.length > 0 &&
    p(
      { class: "attributes muted" },
      title,
      labels.map((label) => badge(label)),
    );
  function render(user) {
    if (!user) return notice("warn", "This user is unknown: nothing is stored under this id. Check its spelling.");
    const { attributes, follow = [], mute = [] } = user;
    return [
      line(
        "Attributes",
        Object.entries(attributes).map(([name, value]) => `${name}: ${plain(value)}`),
      ),
      line("Follows", follow.map(describeCondition)),
      line("Has muted", mute.map(describeCondition)),
    ];
  }
  return optional(live(() => find(path`users/${id}`), render));
}
