// What is stored, what serves, and what to do next.

import { get } from "../api.js";
import { html } from "../dom.js";
import { brief, count, whole } from "../format.js";
import { live } from "../live.js";
import { beside, heading, nothing, panel, prose, table, when } from "../widgets.js";
import { activityChart } from "./activity.js";
import { advice, firstEvent } from "./advice.js";
import { headlineQuality } from "./quality.js";

const { a, dd, div, dl, dt, p } = html;

export function overviewPage() {
  return [
    heading("Overview", "What is stored, what serves, and what to do next."),
    live(load, render, ({ status }) => (status.interactions ? 5 : 1)),
  ];
}

async function load() {
  const [status, activity, { models }, { trainings }] = await Promise.all([
    get("status"),
    get("activity"),
    get("models"),
    get("trainings", { limit: 1 }),
  ]);
  return { status, activity, model: models.find((model) => model.version === status.model_version), run: trainings[0] };
}

function render({ status, activity, model, run }) {
  if (!status.interactions) return [firstEvent(), figures(status, model)];
  return [
    advice(status, model, run),
    figures(status, model),
    beside(
      "wide-first",
      panel("Events over time", null, activityChart(activity)),
      panel("Event types", "Weight is how much an event counts for its item.", eventTypes(status.event_types)),
    ),
    beside(
      "wide-first",
      panel("Active model", null, model ? headlineQuality(model) : nothing("No model has been trained yet.")),
      panel("Training", null, p(prose(status.training)), p(a({ href: "#models", id: "runs" }, "See models and runs"))),
    ),
  ];
}

function figures(status, model) {
  const figure = (name, value, note) => div(dt(name), dd(value), dd({ class: "muted" }, note));
  return dl(
    { class: "figures" },
    figure("Events", whole(status.interactions), model && `${whole(status.events_since_training)} since training`),
    figure(
      "Users",
      whole(status.users),
      status.users > 0 && `${brief(status.interactions / status.users)} events each`,
    ),
    figure("Items", whole(status.items), "in events or the catalogue"),
    figure("Model", model ? `Version ${model.version}` : "None yet", model && ["trained ", when(model.created_at)]),
    figure(
      "Worker",
      status.worker_alive ? "Running" : "Stopped",
      status.worker_alive ? "trains when needed" : "nothing retrains",
    ),
  );
}

function eventTypes(types) {
  const commonest = Object.entries(types).sort(([, one], [, other]) => other.count - one.count);
  const [shown, rest] = [commonest.slice(0, 12), commonest.slice(12)];
  return [
    table(
      { Type: "", Events: "number", Weight: "number" },
      shown.map(([name, type]) => [name, whole(type.count), brief(type.weight)]),
    ),
    rest.length > 0 && p({ class: "muted" }, `And ${count(rest.length, "rarer type")}.`),
  ];
}
