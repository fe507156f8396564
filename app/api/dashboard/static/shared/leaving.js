// Asks before work that is not saved is left behind.

import { confirmed } from "./dialog.js";

const QUESTION = { question: "Leave without saving?", effect: "What you have typed here will be lost.", verb: "Leave" };

let guarded;

/** For as long as `element` is on the page, leaving asks first if `hasWork()`. */
export function guardWork(element, hasWork) {
  guarded = { element, hasWork };
}

/** For when the work is stored, or given up. */
export function releaseWork() {
  guarded = null;
}

/**
 * Whether the page may follow a change of address now. If not, the old address is put back, and the change is made
 * again once the person agrees. Back cannot be stopped beforehand, so links are treated in the same way.
 */
export function mayLeave({ oldURL }) {
  if (!isAtRisk()) return true;
  if (oldURL) history.pushState(null, "", oldURL);
  if (document.querySelector("dialog[open]")) return false;
  agreesToLeave().then((agrees) => {
    if (!agrees) return;
    if (oldURL) history.back();
    else dispatchEvent(new HashChangeEvent("hashchange"));
  });
  return false;
}

/** Asks only if work would be lost. */
export async function agreesToLeave() {
  if (isAtRisk() && !(await confirmed(QUESTION))) return false;
  releaseWork();
  return true;
}

function isAtRisk() {
  return guarded?.element.isConnected && guarded.hasWork();
}

addEventListener("beforeunload", (event) => isAtRisk() && event.preventDefault());
