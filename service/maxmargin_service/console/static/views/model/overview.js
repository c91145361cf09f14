import { h } from "../../lib/dom.js";
import { cell, counted, fixed, METRIC_NAMES, metric, number, percent } from "../../lib/format.js";
import { card, clipped, figures, heatTable, table } from "../../parts/layout.js";
import { warnings } from "../../parts/states.js";
import { certificate } from "./certificate.js";

const MAX_CLASSES = 30; // in a confusion matrix that can still be read
const MAX_IN_HALF = 12; // of the page's width

function validationNote(validation) {
  if (!validation) return "This model was not validated, so its scores flatter it.";
  const how = {
    folds: `${validation.folds} folds`,
    holdout: `a hold-out of ${counted(validation.n_rows, "row")}`,
    dataset: "a second data set",
  }[validation.method];
  const caveat = validation.optimistic
    ? " A search chose by these scores, so they are optimistic."
    : "";
  const groups = validation.group ? `, grouped by ${validation.group}` : "";
  return `Validated on ${how}${groups}: rows that the fit did not see.${caveat}`;
}

function scoresCard(names, { training, validation }) {
  const column = (title, scores) => ({
    title,
    numeric: true,
    show: (name) => metric(name, scores?.[name]),
  });
  const columns = [
    { title: "Metric", show: (name) => METRIC_NAMES[name] },
    column(training?.sampled ? "Training (a sample)" : "Training", training),
    validation && column("Validation", validation),
  ].filter(Boolean);
  return card("Scores", validationNote(validation), table("Scores", columns, names));
}

function confusionCard({ confusion_matrix: counts, per_class: classes }, source) {
  const labels = classes.map((scores) => cell(scores.label));
  const cellAt = (row, column) => {
    const count = counts[row][column];
    const share = count / (classes[row].support || 1);
    const title = `${percent(share)} of ${labels[row]}`;
    return { text: number(count), heat: Math.sqrt(share), faint: !count, title };
  };
  const titles = { label: "Confusion matrix", rowTitle: "Actual", columnTitle: "Predicted" };
  const matrix = heatTable({ ...titles, rows: labels, columns: labels, cellAt });
  return card("Confusion matrix", `On the ${source} rows.`, matrix);
}

function classesCard(classes, source) {
  const score = (title, name) => ({ title, numeric: true, show: (scores) => fixed(scores[name]) });
  const columns = [
    { title: "Class", show: (scores) => clipped(cell(scores.label)) },
    ...[score("Precision", "precision"), score("Recall", "recall"), score("F1", "f1")],
    { title: "Rows", numeric: true, show: (scores) => number(scores.support) },
  ];
  return card("By class", `On the ${source} rows.`, table("Scores by class", columns, classes));
}

export async function overviewTab({ model, read }) {
  const metrics = await read("metrics");
  const source = metrics.validation ? "validation" : "training";
  const scores = metrics[source] ?? {};
  const names = Object.keys(METRIC_NAMES).filter((name) => scores[name] != null);
  const classes = scores.per_class;
  const headline = figures(
    names[0] && [METRIC_NAMES[names[0]], metric(names[0], scores[names[0]]), `in ${source}`],
    model.n_support_vectors > 0 && [
      "Support vectors",
      number(model.n_support_vectors),
      "distinct rows",
    ],
    ["Features", number(model.n_features), model.target && `to predict ${model.target}`],
    model.classes && ["Classes", number(model.classes.length)],
  );
  const details = [
    scores.confusion_matrix?.length <= MAX_CLASSES && confusionCard(scores, source),
    classes && classesCard(classes, source),
  ];
  return [
    h("section.card.headline", headline),
    warnings(model.warnings),
    h("div.cards", names.length > 0 && scoresCard(names, metrics), certificate(model.optimality)),
    h(classes?.length > MAX_IN_HALF ? "div.stack" : "div.cards", details),
  ];
}
