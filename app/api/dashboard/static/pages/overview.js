// What is stored, what serves, and what to do next.

import { get } from "../shared/api.js";
import { html } from "../shared/dom.js";
import { brief, count, whole } from "../shared/format.js";
import { live, steady } from "../shared/live.js";
import { beside, figures, heading, nothing, panel, prose, table, when } from "../shared/widgets.js";
import { activityChart } from "../panels/activity.js";
import { advice, exampleEvent, warnings } from "../panels/advice.js";
import { latestResults } from "../panels/earnings.js";
import { headlineQuality } from "../panels/quality.js";
import { ignoredMessages, sources } from "../panels/sources.js";
import { readTraining, trainer, trainingPause } from "../panels/training.js";

const { a, p } = html;

// Below this, someone is probably still connecting their shop, and wants the example at hand.
const FEW_EVENTS = 1000;
const TYPES_SHOWN = 12;

export function overviewPage() {
  const content = live(load, render, trainingPause);
  const [example, trainNow] = [steady(exampleEvent), trainer(content.refresh)];

  function render(state) {
    const { status, activity, serving } = state;
    const ignored = ignoredMessages(status);
    if (!status.interactions)
      return [ignored || example(false), warnings(status), totals(status, serving), sources(status)];
    const allRuns = a({ href: "#models", id: "runs" }, "See models and runs");
    return [
      status.interactions < FEW_EVENTS && example(true),
      advice(state),
      totals(status, serving),
      sources(status),
      beside(
        "wide-first",
        panel("Active model", null, serving ? headlineQuality(serving) : nothing("No model has been trained yet.")),
        panel("Training", null, p(prose(status.training)), trainNow(state), p(allRuns)),
      ),
      beside(
        "wide-first",
        panel("Events over time", null, activityChart(activity)),
        panel("Event types", "Weight is how much an event counts for its item.", eventTypes(status.event_types)),
      ),
      ignored,
    ];
  }

  return [heading("Overview", "What is stored, what serves, and what to do next."), latestResults(), content];
}

async function load() {
  const [training, activity] = await Promise.all([readTraining(), get("activity")]);
  return { ...training, activity };
}

function totals(status, model) {
  const eventsEach = status.users > 0 && `${count(status.interactions / status.users, "event", brief)} each`;
  return figures([
    ["Events", whole(status.interactions), model && `${count(status.events_since_training, "change")} since training`],
    ["Users", whole(status.users), eventsEach],
    ["Items", whole(status.items), "in events or the catalogue"],
    ["Model", model ? `Version ${model.version}` : "None yet", model && ["trained ", when(model.created_at)]],
    ["Worker", ...(status.worker_alive ? ["Running", "trains when needed"] : ["Stopped", "nothing retrains"])],
  ]);
}

function eventTypes(types) {
  const commonest = Object.entries(types).sort(([, one], [, other]) => other.count - one.count);
  const [shown, rest] = [commonest.slice(0, TYPES_SHOWN), commonest.slice(TYPES_SHOWN)];
  const row = ([name, type]) => [
    name,
    whole(type.count),
    brief(type.weight),
    type.acts_as && `Acts as ${type.acts_as}.`,
  ];
  return [
    table({ Type: "", Events: "number", Weight: "number" }, shown.map(row)),
    rest.length > 0 && p({ class: "muted" }, `And ${count(rest.length, "rarer type")}.`),
  ];
}
