// What to do next, in plain words.

import { html } from "../dom.js";
import { currentKey } from "../key.js";
import { notice, panel, prose } from "../widgets.js";

const { a, p, pre } = html;

/** Everything that needs attention or, if nothing does, where to look. */
export function advice(status, model, run) {
  const concerns = [
    !status.worker_alive && "No worker is running, so nothing retrains. Start `rather worker`, or run `rather train`.",
    ["failed", "rejected"].includes(run?.state) && `The last run did not publish a model. ${run.reason}`,
    model?.pinned && `Version ${model.version} is pinned, so newer models do not take over. Unpin it under Models.`,
    ...status.warnings,
  ].filter(Boolean);
  return [concerns.map((concern) => notice("warn", concern)), nextStep(model, run, concerns.length)];
}

function nextStep(model, run, concerns) {
  if (!model) {
    const cure = run?.state === "skipped" ? `${run.reason} Send more events.` : "";
    return notice("good", `Until the first model is trained, everyone gets what is popular. ${cure}`);
  }
  const link = a({ href: "#users", id: "next-step" }, "See what a user is offered, and why");
  return notice(
    "good",
    `${concerns ? "" : "All is well. "}Lists are personalised, and follow each new event at once. `,
    link,
  );
}

export function firstEvent() {
  const command = [
    `curl '${new URL("interactions", location.href)}'`,
    currentKey() && '-H "Authorization: Bearer $RATHER_ADMIN_KEY"',
    "-H 'Content-Type: application/json'",
    `-d '{"user_id": "ana", "item_id": "red-mug", "type": "view"}'`,
  ];
  return panel(
    "Send your first event",
    "Users and items need no registration: any id will do. This page notices when the event arrives.",
    pre({ tabindex: 0 }, command.filter(Boolean).join(" \\\n  ")),
    p(prose("If you have a log already, `rather import FILE` reads CSV, JSON, Parquet and xlsx.")),
  );
}
