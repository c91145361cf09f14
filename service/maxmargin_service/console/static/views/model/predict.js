import { call, Problem } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { cell, number, percent } from "../../lib/format.js";
import { METHODS } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { field, select } from "../../parts/fields.js";
import { card, clipped, figures } from "../../parts/layout.js";
import { attempt, empty, warnings } from "../../parts/states.js";
import { explanation } from "./explanation.js";
import { isLikelyImage, thumbnail } from "./thumbnail.js";

const MAX_FIELDS = 60;
const MAX_CHOICES = 200;
const MAX_PROBABILITIES = 5;
const N_SEEN = 30;
const N_TERMS = 8;
const NOVELTY_NAMES = { 1: "Normal", "-1": "Outlier" };

/** `seen` holds some of the column's values: a count or a year starts as a whole number. */
function control({ type, impute, categories }, seen) {
  if (type === "numeric") {
    const isWhole = seen.length > 0 && seen.every(Number.isInteger);
    const value = isWhole ? Math.round(impute) : Number(impute.toPrecision(4));
    return h("input", { type: "number", step: "any", value });
  }
  if (!(categories?.length <= MAX_CHOICES)) return h("input", { value: impute ?? "" });
  return select([["", "Missing"], ...categories.map((category) => [category, category])], {
    value: impute ?? "",
  });
}

/** A field for each feature, starting at its typical value. */
async function fieldsEntry(read) {
  const [{ columns }, { items }] = await Promise.all([
    read("preprocessing"),
    read("support-vectors", { include: "features", limit: N_SEEN }),
  ]);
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
  const { items } = await read("support-vectors", { include: "features", limit: 1 });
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

function verdict({ predictions: [label], classes, probabilities, std }, { target, estimator }) {
  const isNovelty = METHODS[estimator.type].task === "novelty";
  const text = isNovelty ? NOVELTY_NAMES[label] : classes ? cell(label) : number(label, 4);
  const likeliest = (probabilities?.[0] ?? [])
    .map((share, at) => [cell(classes[at]), share])
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_PROBABILITIES);
  const odds = ([name, value]) =>
    h("label.odds", clipped(name), h("progress", { value }), percent(value));
  const note = std && `± ${number(std[0])}, one standard deviation`;
  return [
    h(
      "div.headline",
      figures([(!isNovelty && !Array.isArray(target) && target) || "Prediction", text, note]),
    ),
    likeliest.map(odds),
  ];
}

const isExplainedByRows = (model) =>
  model.n_support_vectors > 0 && model.estimator.kernel !== "linear";

export async function predictTab({ model, path, read }) {
  const entry = await (model.n_features <= MAX_FIELDS ? fieldsEntry : textEntry)(read);
  const hasImages = isLikelyImage(model.n_features);
  const request = (action, row, more) => {
    const json = { instances: [row], ...more };
    return { method: "POST", path: `${path}/${action}`, json };
  };
  const [curl, outlet] = [curlFold(() => request("predict", entry.row())), h("div")];
  const waiting = () =>
    empty("No prediction yet", "Press Predict to see the answer, and what drove it.");
  const result = h("div.stack", { role: "status" }, waiting());

  async function reasons(row) {
    if (model.estimator.type === "knn") return null; // it has no decision value to take apart
    try {
      const include = hasImages && isExplainedByRows(model) ? "features" : undefined;
      const { items } = await call(request("explain", row, { top: N_TERMS, include }));
      return explanation(items[0], model);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return h("p.muted", error.message);
    }
  }

  const onsubmit = attempt(outlet, async () => {
    const row = entry.row(); // once, as it may be edited before the explanation is asked for
    const answer = await call(request("predict", row)).catch((error) => {
      fill(result, waiting());
      throw error;
    });
    const image =
      hasImages && typeof row === "object" && thumbnail(row, model.features, "Your row");
    fill(result, image, verdict(answer, model), warnings(answer.warnings), await reasons(row));
    result.scrollIntoView({ block: "nearest" });
  });
  const submit = h("div.row", h("button.primary", "Predict"));
  const form = h(
    "form.stack",
    { onsubmit, oninput: curl.refresh },
    entry.element,
    curl.element,
    outlet,
    submit,
  );
  return h("div.cards", card("Try a row", entry.lead, form), card("Answer", null, result));
}
