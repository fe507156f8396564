// The models that are kept, the evidence for each, and the runs that made them.

import { call, get } from "../api.js";
import { curve, plot } from "../charts/plot.js";
import { roundScale, scale } from "../charts/scale.js";
import { fill, html } from "../dom.js";
import { brief, plain, whole, words } from "../format.js";
import { live } from "../live.js";
import { address, badge, beside, facts, heading, nothing, notice, panel, table, when } from "../widgets.js";
import { SCORE_COLUMNS, headlines, quality, unmeasured } from "./quality.js";
import { runHistory } from "./runs.js";
import { skew } from "./skew.js";

const { a, button, div, h2 } = html;

export function modelsPage(version) {
  const refusal = div({ hidden: true });
  const content = live(load, render, ({ runs }) => (runs.some((run) => !run.finished_at) ? 1 : 5));

  const act = (method, route) => async () => {
    const error = await call(method, route).then(
      () => null,
      (error) => error,
    );
    fill(refusal, error && notice("bad", `That did not work. ${error.message}`)).hidden = !error;
    content.refresh();
  };

  function render({ models, runs, workerAlive }) {
    const shown = models.find((model) => `${model.version}` === version) ?? models.find((model) => model.active);
    const stuck = !workerAlive && runs.some((run) => run.state === "queued");
    return [
      stuck && notice("warn", "A run is queued, but no worker is running. Start `rather worker`."),
      panel(
        "Versions",
        "NDCG on held-out events; higher is better. Rolling back pins a version.",
        versions(models, act),
      ),
      shown && evidence(shown),
      panel("Runs", "Newest first.", runHistory(runs)),
    ];
  }

  const train = button({ class: "primary", onclick: act("POST", "trainings") }, "Train now");
  return [heading("Models", "How each version does against lists that need no model.", train), refusal, content];
}

async function load() {
  const [{ models }, { trainings }, status] = await Promise.all([
    get("models"),
    get("trainings", { limit: 20 }),
    get("status"),
  ]);
  return { models, runs: trainings, workerAlive: status.worker_alive };
}

function versions(models, act) {
  if (!models.length) return nothing("No model has been trained yet.");
  const action = ({ version, active, pinned }) => {
    const id = `serve-${version}`;
    if (pinned) return button({ id, onclick: act("DELETE", "models/pin") }, "Unpin");
    const name = version < models.find((model) => model.active)?.version ? "Roll back" : "Serve";
    const onclick = act("POST", `models/${version}/activate`);
    return !active && button({ id, onclick, "aria-label": `${name}: version ${version}` }, name);
  };
  const row = (model) => [
    div(
      { class: "item" },
      a({ href: address("models", model.version), id: `show-${model.version}` }, `Version ${model.version}`),
      model.active && badge(model.pinned ? "pinned" : "serving", model.pinned ? "warn" : "good"),
    ),
    when(model.created_at),
    whole(model.data.interactions),
    ...headlines(model),
    action(model),
  ];
  const about = { Version: "short", Trained: "minor", Events: "minor number" };
  const columns = { ...about, ...SCORE_COLUMNS, Popular: "minor number", Action: "number" };
  return table(columns, models.map(row));
}

function evidence(model) {
  const settings = Object.entries(model.settings).map(([name, value]) => [words(name), plain(value)]);
  return [
    h2({ class: "chapter" }, `Version ${model.version}`),
    model.notes.map((note) => notice("warn", note)),
    model.metrics ? beside("even", quality(model.metrics), skew(model.metrics)) : panel("Quality", null, unmeasured()),
    beside(
      "even",
      panel("Loss", "It should fall, then level off.", lossCurve(model.losses)),
      panel("Settings", "Chosen for the data, unless you set them.", div({ class: "two-columns" }, facts(settings))),
    ),
  ];
}

function lossCurve(losses) {
  if (!losses.length) return nothing("No losses were recorded.");
  const x = { ...scale(1, losses.length, { smallestStep: 1 }), format: whole, title: "Epoch" };
  const y = { ...roundScale([0, ...losses]), format: brief, title: "Training loss" };
  const points = losses.map((loss, n) => [n + 1, loss]);
  return plot(`Training loss, from ${brief(losses[0])} to ${brief(losses.at(-1))}`, x, y, curve(x, y, "first", points));
}
