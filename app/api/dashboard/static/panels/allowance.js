// How much the merchandiser's key may still preview for a user.

import { count } from "../shared/format.js";
import { remark } from "../shared/widgets.js";

const FEW_LOOKS = 100;
const COSTS = "New products and questions use them up. A stranger or a test account takes none.";

/** Of previews for one user. Nothing while they leave plenty, or were not charged. */
export function allowanceNote(...replies) {
  const left = Math.min(...replies.map(({ looks_left }) => looks_left ?? Infinity));
  return left <= FEW_LOOKS && remark("", `This key has ${count(left, "look")} left at this shopper. ${COSTS}`);
}
