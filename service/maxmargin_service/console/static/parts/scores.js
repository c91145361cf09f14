// Scores as tables and cards, for a model and for the jobs that measure one.
import { h } from "../lib/dom.js";
import { cell, counted, fixed, METRIC_NAMES, metric, number, percent } from "../lib/format.js";
import { badge, card, clipped, figures, heatTable, numeric, table } from "./layout.js";

const MAX_CLASSES = 30; // in a confusion matrix that can still be read
const MAX_IN_HALF = 12; // of the page's width

function withError(scores, name) {
  const error = scores.standard_errors?.[name];
  return metric(name, scores[name]) + (error ? ` ± ${metric(name, error)}` : "");
}

/** Takes [title, scores] for each column. The first decides which metrics are listed. */
export function scoresTable(sides) {
  const names = Object.keys(METRIC_NAMES).filter((name) => sides[0][1][name] != null);
  const column = ([title, scores]) => numeric(title, (name) => withError(scores, name));
  const columns = [{ title: "Metric", show: (name) => METRIC_NAMES[name] }, ...sides.map(column)];
  return table("Scores", columns, names);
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
  const score = (title, name) => numeric(title, (scores) => fixed(scores[name]));
  const columns = [
    { title: "Class", show: (scores) => clipped(cell(scores.label)) },
    ...[score("Precision", "precision"), score("Recall", "recall"), score("F1", "f1")],
    numeric("Rows", (scores) => number(scores.support)),
  ];
  return card("By class", `On the ${source} rows.`, table("Scores by class", columns, classes));
}

export function classCards(scores, source) {
  const classes = scores.per_class;
  return h(
    classes?.length > MAX_IN_HALF ? "div.stack" : "div.cards",
    scores.confusion_matrix?.length <= MAX_CLASSES && confusionCard(scores, source),
    classes && classesCard(classes, source),
  );
}

const GROUP_SCORES = ["accuracy", "recall", "precision", "roc_auc", "mae", "outlier_share"];

export function groupsCard(groups, source) {
  if (!groups?.length) return null;
  const names = GROUP_SCORES.filter((name) => groups.some(({ metrics }) => metrics[name] != null));
  const score = (name) =>
    numeric(METRIC_NAMES[name], ({ metrics, worse }) => [
      worse.includes(name) && [badge("Worse", "warn"), " "],
      withError(metrics, name),
    ]);
  const columns = [
    { title: "Column", show: (group) => clipped(group.column) },
    { title: "Group", show: (group) => clipped(group.value ?? "Missing") },
    numeric("Rows", (group) => number(group.n_rows)),
    ...names.map(score),
  ];
  const lead = `On the ${source} rows. “Worse” is a fifth more error than the other rows have, beyond chance.`;
  return card("By group", lead, table("Scores by group", columns, groups));
}

export function agreementCard(found) {
  const rows =
    found.rows === "vectors"
      ? `${number(found.n_rows)} of the original's own vectors, which are the hardest rows`
      : `${counted(found.n_rows, "row")} that it did not learn from`;
  return card(
    "Agreement with the original",
    `On ${rows}. To see what it costs in accuracy, compare the two versions.`,
    figures(
      found.rmse == null
        ? ["Same answer", percent(found.agreement)]
        : ["R²", fixed(found.agreement)],
      found.rmse != null && ["Typical difference", number(found.rmse)],
      ["Vectors", number(found.n_vectors), `of ${number(found.original_n_vectors)}`],
    ),
  );
}
