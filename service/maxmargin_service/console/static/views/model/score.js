// Applies a model to a file: for its predictions, or to measure it.

import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { startJob } from "../../lib/drafts.js";
import { number } from "../../lib/format.js";
import { METHODS } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { checkbox, field, select } from "../../parts/fields.js";
import { fileChoice } from "../../parts/file-choice.js";
import { card, clipped } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";

const MAX_OFFERED = 60; // columns with a box of their own
const INTERVAL = 0.9;
const [N_REASONS, N_LEAST_CERTAIN] = [3, 100];

const key = (name) => name.trim().toLowerCase();

export const takesThreshold = (model) =>
  model.classes?.length === 2 &&
  !model.multilabel &&
  (model.threshold != null || model.estimator.probability);

export function hasAnswers(model, dataset) {
  if (!dataset.columns) return dataset.has_labels;
  const names = new Set(dataset.columns.map(({ name }) => key(name)));
  return model.target != null && [model.target].flat().every((name) => names.has(key(name)));
}

/** Boxes for the columns that the model does not use, of which the ids start ticked. */
function keptColumns(model, { columns, n_rows: nRows }) {
  const features = new Set(model.features.map(key));
  const isId = (column) => column.is_id || (column.type === "text" && column.n_distinct === nRows);
  const others = columns.filter((column) => !features.has(key(column.name)));
  const offered = others.toSorted((a, b) => isId(b) - isId(a)).slice(0, MAX_OFFERED);
  const boxes = offered.map((column) =>
    checkbox(clipped(column.name), { checked: isId(column), "aria-label": `Keep ${column.name}` }),
  );
  const all = checkbox(`All ${number(columns.length)} columns`);
  const isKept = (column) =>
    all.firstChild.checked || boxes[offered.indexOf(column)]?.firstChild.checked;
  return {
    element: h(
      "fieldset",
      h("legend", "Columns to keep beside the predictions"),
      h("div.row", boxes, all),
    ),
    read: () => columns.filter(isKept).map(({ name }) => name),
  };
}

function scoreForm({ model, path, detail, signal }, dataset) {
  const kept = dataset.columns && keptColumns(model, dataset);
  const isRegressor = METHODS[model.estimator.type].task === "regression";
  const interval =
    isRegressor && model.validation_score && checkbox("Add 90% intervals", { checked: true });
  const ranks =
    !isRegressor && model.estimator.type !== "knn" && checkbox("Add values to rank the rows by");
  const placeholder = model.threshold == null ? "The usual" : number(model.threshold);
  const threshold =
    takesThreshold(model) &&
    h("input", { type: "number", step: "any", value: detail, placeholder });
  const reasons = model.settings && checkbox(`Add ${N_REASONS} reasons for each row`);
  const least =
    model.estimator.probability &&
    !model.multilabel &&
    h("input", { type: "number", step: "any", min: 0, max: 100, placeholder: "Always answer" });
  const names = (dataset.columns ?? []).map(({ name }) => [name, name]);
  const by = hasAnswers(model, dataset) && names.length > 0 && select([["", "None"], ...names]);
  const isTicked = (box) => box?.firstChild?.checked || undefined;

  function request(action, more) {
    const chosen = threshold?.value ? threshold.valueAsNumber : undefined;
    return post(`${path}/${action}`, { dataset: dataset.id, threshold: chosen, ...more });
  }
  const scoring = () =>
    request("score", {
      keep: kept?.read(),
      interval: isTicked(interval) && INTERVAL,
      reasons: isTicked(reasons) && N_REASONS,
      min_probability: least?.value ? least.valueAsNumber / 100 : undefined,
      [model.classes?.length > 2 ? "scores" : "decision_values"]: isTicked(ranks),
    });
  const [curl, outlet] = [curlFold(scoring), h("div")];
  const start = (make) => attempt(outlet, () => startJob(make(), signal));
  const further = (text, make) => h("button", { type: "button", onclick: start(make) }, text);
  const unsure =
    !isRegressor &&
    further("List the least certain rows", () =>
      request("score", { ...scoring().json, least_certain: N_LEAST_CERTAIN }),
    );
  const checks = hasAnswers(model, dataset) && [
    further("Evaluate against its answers", () =>
      request("evaluate", { by: by?.value ? [by.value] : undefined }),
    ),
    model.target &&
      further("List doubtful labels", () => request("label-errors", { threshold: undefined })),
  ];
  return h(
    "form.stack",
    { onsubmit: start(scoring), oninput: curl.refresh },
    kept?.element,
    h(
      "div.fields",
      threshold && field("Threshold", threshold),
      least && field("No answer below a probability of", least, "%"),
      by && field("Evaluate each group of", by),
    ),
    reasons,
    interval,
    ranks,
    curl.element,
    outlet,
    h("div.row", h("button.primary", "Get predictions"), unsure, checks),
  );
}

export async function scoreTab(context) {
  const lead =
    "It needs the columns that the model learned from. If it also has the answers, you can evaluate the model on it.";
  const choice = await fileChoice((dataset) => scoreForm(context, dataset), context.signal);
  return card("Score a file", lead, choice);
}
