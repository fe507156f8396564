// The API's warnings and answers, in the names and the time zone that the page uses.

import { describeCondition, parseCondition } from "../shared/conditions.js";
import { dayAndTime, words } from "../shared/format.js";
import { LABELS, STRATEGIES } from "../shared/glossary.js";

const IN_WORDS = /^(only|never|same|another) /;
const REWORDINGS = [
  [/^([a-z_]+)(?:\.\w+|\[\d+\])*: /, (_, name) => `${LABELS[name] ?? STRATEGIES[name] ?? words(name)}: `],
  [/“([a-z]+)”(?= needs| has nothing| does not list)/, (_, name) => `“${STRATEGIES[name]}”`],
  [/A fallback would/, () => `A choice under “${LABELS.fallback}” would`],
  [/neither item_id nor history names a known item/, () => "no product is given under “On the page of”"],
  [/no published_at/, () => "no date"],
  [
    /(from|ended on) (\d+ [A-Z][a-z]+ \d{4}), (\d\d:\d\d UTC)/g,
    (_, verb, day, time) => `${verb} ${dayAndTime(`${day} ${time}`, verb !== "from")}`,
  ],
  [
    /(?<=the rule “)[^”]+/g,
    (rule) => (parseCondition(rule).sign && !IN_WORDS.test(rule) ? describeCondition(rule) : rule),
  ],
];

export function inPagesWords(sentence) {
  return REWORDINGS.reduce((text, [pattern, reword]) => text.replace(pattern, reword), sentence);
}
