// What a job was asked to do.
import { h, page } from "../../lib/dom.js";
import { cell, counted, duration, METRIC_NAMES, percent } from "../../lib/format.js";
import { FIELDS, METHODS } from "../../lib/methods.js";
import { card } from "../../parts/layout.js";

const list = (value) => [value].flat().sort().join(", ");
const pairs = (describe) => (map) =>
  Object.entries(map)
    .filter(([, value]) => value != null)
    .map(describe)
    .sort()
    .join(", ");
const plainly = pairs(([name, value]) => `${name.replaceAll("_", " ")}: ${cell(value)}`);

function describeGoal({ metric, min_recall: recall, min_precision: precision, costs }) {
  if (recall) return `Find at least ${percent(recall)}`;
  if (precision) return `At least ${percent(precision)} of alarms right`;
  if (costs)
    return `A false alarm costs ${costs.false_positive}, and a miss ${costs.false_negative}`;
  return `The best ${METRIC_NAMES[metric] ?? metric}`;
}

function describeField([name, value]) {
  if (name === "type") return METHODS[value].name;
  const label = FIELDS[name]?.label ?? name.replaceAll("_", " ");
  return value === true ? label : `${label}: ${FIELDS[name]?.choices?.[value] ?? cell(value)}`;
}

const EFFORTS = { best: "Best", none: "The method as it is" };
const describeSearch = (search) =>
  EFFORTS[search.strategy ?? search] ?? "A search of the method's numbers";

const SETTINGS = {
  target: ["To predict", list],
  goal: ["What matters", describeGoal],
  target_transform: ["What matters", () => "Errors that are small in proportion"],
  search: ["Effort", describeSearch],
  features: ["Columns", list],
  ignore: ["Left out", list],
  types: ["Types", pairs(([name, type]) => `${name}: ${type}`)],
  text: ["Read as text", (text) => list(Object.keys(text))],
  estimator: ["Method", pairs(describeField)],
  validation: ["Validation", (how) => (how === "none" ? "None" : plainly(how))],
  scale: ["Scaling", (scale) => (scale.divide ? `Divide by ${scale.divide}` : scale)],
  time_limit_s: ["Time limit", duration],
  keep: ["Columns kept", list],
  threshold: ["Threshold", cell],
  reasons: ["Reasons for each row", cell],
  min_probability: ["No answer below", percent],
  least_certain: ["Least certain rows", cell],
  by: ["Groups", list],
  interval: ["Intervals", percent],
  versions: ["Versions", list],
  n_vectors: ["Vectors", cell],
};

function fileOf(job, dataset) {
  if (!job.dataset)
    return !["compress", "threshold"].includes(job.kind) && "Rows that came in the request";
  if (!dataset) return "It was deleted";
  const link = h("a", { href: page("train", dataset.id) }, dataset.name);
  return [link, ` · ${counted(dataset.n_rows, "row")}`];
}

/** Gives [title, text] for each setting that is in force. */
export function describeSettings(settings) {
  const given = Object.entries(SETTINGS).map(([name, [title, describe]]) => [
    title,
    settings[name] != null && describe(settings[name]),
  ]);
  return given.filter(([, text]) => text);
}

export function settingsCard(job, settings, dataset) {
  const file = ["File", fileOf(job, dataset)];
  const entries = [file, ...describeSettings(settings)].filter(([, value]) => value);
  const entry = ([title, value]) => [h("dt", title), h("dd", value)];
  return card("Settings", null, h("dl.facts", entries.map(entry)));
}
