// The models that are kept, the evidence for each, and the runs that made them.

import { curve, plot } from "../charts/plot.js";
import { roundScale, scale } from "../charts/scale.js";
import { html } from "../shared/dom.js";
import { brief, plain, whole, words } from "../shared/format.js";
import { SETTINGS } from "../shared/glossary.js";
import { live, steady } from "../shared/live.js";
import { beside, facts, heading, nothing, notice, panel } from "../shared/widgets.js";
import { kinds } from "../panels/kinds.js";
import { quality, shortfall, unmeasured } from "../panels/quality.js";
import { runHistory } from "../panels/runs.js";
import { skew } from "../panels/skew.js";
import { readTraining, trainer, trainingPause } from "../panels/training.js";
import { versionsPanel } from "../panels/versions.js";

const { bdi, div, h2 } = html;

export function modelsPage(version) {
  const content = live(readTraining, render, trainingPause);
  const [trainNow, versions, evidence] = [
    trainer(content.refresh),
    versionsPanel(content.refresh),
    steady(evidenceFor),
  ];

  function render(state) {
    const { models, runs, serving } = state;
    const shown = version ? models.find((model) => `${model.version}` === version) : serving;
    return [
      trainNow(state),
      versions(models, serving?.version),
      shown ? evidence(shown) : version && notKept(version),
      panel("Runs", "Newest first. A run is one training, and publishes a version if it goes well.", runHistory(runs)),
    ];
  }

  return [heading("Models", "How each version does against lists that need no model."), content];
}

function notKept(version) {
  return notice("warn", "There is no version ", bdi(version), ". Only the last five and a pinned one are kept.");
}

function evidenceFor(model) {
  const setting = ([name, value]) => [[words(name), div({ class: "muted" }, SETTINGS[name])], plain(value)];
  const settings = div({ class: "two-columns" }, facts(Object.entries(model.settings).map(setting)));
  const loss = panel("Loss", "The model's error while it trained. It should fall, then level off.", lossCurve(model));
  return [
    h2({ class: "chapter" }, `Version ${model.version}`),
    [shortfall(model), ...model.notes].filter(Boolean).map((note) => notice("warn", note)),
    model.metrics
      ? [beside("even", quality(model), skew(model)), beside("even", kinds(model), loss)]
      : beside("even", panel("Quality", null, unmeasured()), loss),
    panel("Settings", "Chosen for the data, unless you set them.", settings),
  ];
}

function lossCurve({ losses }) {
  if (!losses.length) return nothing("No losses were recorded.");
  const x = { ...scale(1, losses.length, { smallestStep: 1 }), format: whole, title: "Epoch: a pass over the events" };
  const y = { ...roundScale([0, ...losses]), format: brief, title: "Training loss" };
  const points = losses.map((loss, n) => [n + 1, loss]);
  return plot(`Training loss, from ${brief(losses[0])} to ${brief(losses.at(-1))}`, x, y, curve(x, y, "first", points));
}
