import { call, ifAny, Problem, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { cell, number, percent, precise, toUnit } from "../../lib/format.js";
import { METHODS } from "../../lib/methods.js";
import { remedyFor } from "../../lib/remedies.js";
import { curlFold } from "../../parts/curl.js";
import { field, segments, select } from "../../parts/fields.js";
import { card, figures, meter } from "../../parts/layout.js";
import { attempt, warnings } from "../../parts/notices.js";
import { empty, loadInto } from "../../parts/states.js";
import { explanation } from "./explanation.js";
import { placeFinder } from "./row-details.js";
import { isLikelyImage, thumbnail } from "./thumbnail.js";

const MAX_FIELDS = 60;
const MAX_CHOICES = 200;
const MAX_PROBABILITIES = 5;
const N_SEEN = 30;
const INTERVAL = 0.9;
const N_TERMS = 8;
const NOVELTY_NAMES = { 1: "Normal", "-1": "Outlier" };

const MISSING = /^\(+missing\)+$/; // the category that a model makes of missing cells

function commonest(values) {
  const groups = [...Map.groupBy(values, String).values()];
  return groups.sort((a, b) => b.length - a.length)[0]?.[0] ?? "";
}

/** `seen` holds some of the column's values: a count or a year starts as a whole number. */
function control({ type, impute, categories, periods }, seen) {
  if (type === "numeric") {
    const isWhole = seen.length > 0 && seen.every(Number.isInteger);
    const spread = seen.length > 1 ? Math.max(...seen) - Math.min(...seen) : Math.abs(impute);
    const value = isWhole
      ? Math.round(impute)
      : Number(impute.toFixed(Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(spread || 1))))));
    return h("input", { type: "number", step: "any", value });
  }
  if (type === "date") return h("input", { value: impute.slice(0, periods.day ? 19 : 10) });
  const value = MISSING.test(impute ?? "(missing)") ? commonest(seen) : impute;
  if (!(categories?.length <= MAX_CHOICES))
    return h("input", { value: type === "text" ? "" : value });
  const named = categories.filter((category) => !MISSING.test(category));
  const choices = [["", "Missing"], ...named.map((category) => [category, category])];
  return select(choices, { value: named.includes(value) ? value : (named[0] ?? "") });
}

/** Fetches some support vectors. An imported version may have none, since its export left them out. */
async function sampleRows(read, limit) {
  return (await ifAny(read("support-vectors", { include: "features", limit })))?.items ?? [];
}

/** A field for each feature, starting at its typical value. */
async function fieldsEntry(read) {
  const [{ columns }, items] = await Promise.all([read("preprocessing"), sampleRows(read, N_SEEN)]);
  const seen = (name, at) =>
    items.flatMap(({ features }) => features[Array.isArray(features) ? at : name] ?? []);
  const controls = columns.map((column, at) => control(column, seen(column.name, at)));
  const given = ({ type, value }) => (type === "number" ? Number(value) : value);
  const values = () =>
    controls.map((input, at) => [columns[at].name, input.value === "" ? null : given(input)]);
  return {
    lead: "The fields start at typical values. One that you empty counts as missing.",
    element: h(
      "div.fields",
      columns.map((column, at) => field(column.name, controls[at])),
    ),
    row: () => Object.fromEntries(values()),
  };
}

async function textEntry(read) {
  const items = await sampleRows(read, 1);
  const value = JSON.stringify(items[0]?.features ?? { indices: [], values: [] });
  const text = h("textarea", { rows: 10, required: true, spellcheck: false, value });
  const row = () => {
    try {
      return JSON.parse(text.value);
    } catch {
      return text.value; // a LIBSVM line, or else the service says what is wrong
    }
  };
  const lead = "Paste a JSON array, an object by name, a sparse row or a LIBSVM line.";
  return { lead, element: field("Row", text), row };
}

const thresholdNote = ({ positive_class: label }, threshold) =>
  `This model has a threshold: it answers “${cell(label)}” from a probability of ${percent(threshold)}.`;

function verdict(answer, { target, estimator }, format) {
  const { predictions, classes, probabilities, std, intervals, threshold } = answer;
  const [label] = predictions;
  const isNovelty = METHODS[estimator.type].task === "novelty";
  const text = isNovelty ? NOVELTY_NAMES[label] : classes ? cell(label) : format(label);
  const likeliest = (probabilities?.[0] ?? [])
    .map((share, at) => [cell(classes[at]), share])
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_PROBABILITIES);
  const note = intervals
    ? `${intervals[0].map(format).join(" to ")}, nine times in ten`
    : std && `± ${number(std[0])}, one standard deviation`;
  const title = (!isNovelty && !Array.isArray(target) && target) || "Prediction";
  return [
    h("div.headline", figures([title, text, note])),
    likeliest.map(([name, share]) => meter(name, share, percent(share))),
    threshold != null && probabilities && h("p.muted", thresholdNote(estimator, threshold)),
  ];
}

const isExplainedByRows = (model) =>
  model.n_support_vectors > 0 && model.estimator.kernel !== "linear";

/** A regressor's answers show a hundredth of its target's spread, or of its error if that is less. */
function formatFor({ training, validation, baselines }) {
  const scores = validation ?? training;
  if (scores?.rmse == null)
    return (value) => (Math.abs(value) < 100 ? number(value, 4) : precise(value));
  const spread = baselines?.constant.rmse ?? scores.rmse / Math.sqrt(1 - scores.r2);
  const unit = Math.max(spread / 1e4, Math.min(spread / 100, scores.rmse / 10));
  return (value) => toUnit(value, unit);
}

export async function predictTab({ model, path, read, signal }) {
  const [entry, metrics] = await Promise.all([
    (model.n_features <= MAX_FIELDS ? fieldsEntry : textEntry)(read),
    read("metrics"),
  ]);
  const [hasImages, format] = [isLikelyImage(model.n_features), formatFor(metrics)];
  // A decision value is in the target's units only if that is a quantity, taken as it is.
  const formatPush = model.settings?.target_transform || model.classes ? number : format;
  const request = (action, row, more) => post(`${path}/${action}`, { instances: [row], ...more });
  const interval = metrics.validation?.rmse != null ? INTERVAL : undefined;
  const [curl, outlet] = [curlFold(() => request("predict", entry.row(), { interval })), h("div")];
  const waiting = () =>
    empty("No prediction yet", "Press Predict to see the answer, and what drove it.");
  const result = h("div.stack", { role: "status" }, waiting());
  const outdated = h("p.notice", { hidden: true }, "The row has changed. Press Predict again.");
  const hasTypicalRows = Boolean(metrics.baselines || metrics.compression || model.settings);
  const ways = [
    hasTypicalRows && !hasImages && ["columns", "By column"],
    model.estimator.type !== "knn" && [
      "terms",
      isExplainedByRows(model) ? "By similar rows" : "By weight",
    ],
  ].filter(Boolean);
  const place = placeFinder(model, signal);
  let [way, answered] = [ways[0]?.[0], null];

  async function reasons(row) {
    const include = hasImages && isExplainedByRows(model) ? "features" : undefined;
    const more = way === "columns" ? { by: way } : { include };
    try {
      const { items } = await call(request("explain", row, { top: N_TERMS, ...more }));
      const [item] = items;
      if (item.contributions[0]?.row != null) item.contributions = await place(item.contributions);
      return explanation(item, model, formatPush);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return h("p.muted", remedyFor(error.notice).text);
    }
  }

  async function why(row) {
    const holder = h("div.stack", await reasons(row));
    const choose = (chosen) => {
      way = chosen;
      loadInto(holder, () => reasons(row), signal);
    };
    return [
      h("div.row", h("h3", "Why"), ways.length > 1 && segments("Reasons", ways, way, choose)),
      holder,
    ];
  }

  function markOutdated() {
    outdated.hidden = answered === null || answered === JSON.stringify(entry.row());
    result.classList.toggle("outdated", !outdated.hidden);
  }

  const onsubmit = attempt(outlet, async () => {
    const row = entry.row(); // once, as it may be edited before the explanation is asked for
    try {
      const answer = await call(request("predict", row, { interval }));
      const image =
        hasImages && typeof row === "object" && thumbnail(row, model.features, "Your row");
      const shown = [image, verdict(answer, model, format), warnings(answer.warnings)];
      fill(result, shown, way && (await why(row)));
      answered = JSON.stringify(row);
    } catch (error) {
      fill(result, waiting());
      answered = null;
      throw error;
    } finally {
      markOutdated();
    }
    result.scrollIntoView({ block: "nearest" });
  });
  const oninput = () => {
    curl.refresh();
    markOutdated();
  };
  const submit = h("div.row", h("button.primary", "Predict"));
  const form = h("form.stack", { onsubmit, oninput }, entry.element, curl.element, outlet, submit);
  return h(
    "div.cards",
    card("Try a row", entry.lead, form),
    card("Answer", null, outdated, result),
  );
}
