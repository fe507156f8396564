// The history of training runs.

import { html } from "../shared/dom.js";
import { brief, percent } from "../shared/format.js";
import { badge, nothing, prose, table, when } from "../shared/widgets.js";

const TONES = { published: "good", rejected: "warn", abandoned: "warn", failed: "bad" };

export function runHistory(runs) {
  if (!runs.length) return nothing("There has been no run yet.");
  const row = (run) => {
    const state = run.abandoned ? "abandoned" : run.state;
    return [run.id, badge(state, TONES[state]), outcome(run), when(run.created_at), duration(run)];
  };
  return table(
    { Run: "short", State: "short", Outcome: "", Asked: "minor short", Took: "minor number" },
    runs.map(row),
  );
}

export function outcome(run) {
  if (run.abandoned) return `Its worker died at ${percent(run.progress)}. The next worker starts it again.`;
  if (run.state === "running") {
    return [html.progress({ value: run.progress, "aria-label": `Run ${run.id}` }), ` ${percent(run.progress)}`];
  }
  if (run.state === "queued") return "Waiting for a worker.";
  return [
    run.model_version && `Version ${run.model_version}. `,
    prose([run.reason, scope(run)].filter(Boolean).join(" ")),
  ];
}

function scope({ scope, scope_reason, model_version }) {
  return scope && model_version && `${scope === "whole" ? "A whole run" : "A top-up"}. ${scope_reason}`;
}

function duration({ started_at, finished_at }) {
  return started_at && finished_at && `${brief((Date.parse(finished_at) - Date.parse(started_at)) / 1000)} s`;
}
