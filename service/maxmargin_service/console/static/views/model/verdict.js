// How good a model is and what it goes by, in plain words.
import { h } from "../../lib/dom.js";
import { counted, LOSSES, METRIC_NAMES, metric, number, percent, prose } from "../../lib/format.js";
import { card, figures, meter } from "../../parts/layout.js";

const inSentence = (name) => name.replace(/^[A-Z](?=[a-z])/, (first) => first.toLowerCase());

/** Accuracy would mislead about a model that gives some up for a goal or a rare class. */
function inPractice({ goal, threshold }, name, scores, constant) {
  const isBeaten = scores.accuracy <= constant?.accuracy;
  if (goal || threshold != null || isBeaten)
    return `its ${inSentence(METRIC_NAMES[name])} was ${metric(name, scores[name])}`;
  if (scores.accuracy != null) return `it was right ${percent(scores.accuracy)} of the time`;
  if (scores.mae != null) return `it was off by ${number(scores.mae)} on average`;
  if (scores.hamming_loss != null)
    return `${percent(1 - scores.hamming_loss)} of its labels were right`;
  return `it called ${percent(scores.outlier_share)} outliers`;
}

/** The service warns where a difference is more than chance, so its warnings decide. */
function standing({ warnings }, name, validation, { linear, constant }) {
  const has = (code) => warnings.some((notice) => notice.code === code);
  const leadOver = (rival) => (validation[name] - rival[name]) * (LOSSES.includes(name) ? -1 : 1);
  if (has("no_better_than_constant") || (constant[name] != null && leadOver(constant) <= 0))
    return "That is no better than always giving the same answer.";
  if (has("worse_than_linear"))
    return "That beats a constant answer, but a linear model does better.";
  if (linear?.[name] == null) return "That beats always giving the same answer.";
  return leadOver(linear) > 0.01 * Math.abs(linear[name])
    ? "That beats both a constant answer and a linear model."
    : "That beats a constant answer, and is about what a linear model gets.";
}

function atThreshold({ threshold, estimator, goal, adjusts }, { precision, recall }) {
  const rest = `it finds ${percent(recall)} of “${estimator.positive_class}”, and ${percent(precision)} of its alarms are right.`;
  const purpose = adjusts ? "you chose" : goal ? "serves your goal" : "finds the rare class";
  const lead = `At the threshold that ${purpose}, ${number(threshold)},`;
  return threshold != null && recall != null && `${lead} ${rest}`;
}

export function verdictCard(model, { training, validation, baselines }) {
  const scores = validation ?? training;
  const name =
    model.validation_score?.metric ??
    Object.keys(METRIC_NAMES).find((one) => scores?.[one] != null);
  const where = validation
    ? "On rows that it had not seen"
    : "It was not validated. On its own training rows";
  const sentences = [
    scores
      ? `${where}, ${inPractice(model, name, scores, baselines?.constant)}.`
      : "It came without scores. Measure it under “Score a file”.",
    baselines && standing(model, name, validation, baselines),
    validation && atThreshold(model, validation),
  ];
  const rival = (title, found) =>
    found?.[name] != null && [title, metric(name, found[name]), "to beat"];
  const error = model.validation_score?.standard_error;
  const size = [
    model.target ? `Predicts ${[model.target].flat().join(", ")} from` : "Uses",
    counted(model.n_features, "column"),
  ];
  return card(
    "Verdict",
    `${size.join(" ")}${model.n_support_vectors ? `, by ${counted(model.n_support_vectors, "support vector")}` : ""}.`,
    h("p.verdict", prose(...sentences)),
    scores &&
      h(
        "div.headline",
        figures(
          [
            METRIC_NAMES[name],
            metric(name, scores[name]),
            `${error ? `± ${metric(name, error)} ` : ""}in ${validation ? "validation" : "training"}`,
          ],
          rival("Constant answer", baselines?.constant),
          rival("Linear model", baselines?.linear),
        ),
      ),
  );
}

export function importanceCard({ metric: name, items }) {
  const helpful = items.filter((item) => item.importance > 2 * (item.standard_error ?? 0));
  const bar = ({ name: column, importance }) =>
    meter(column, importance / helpful[0].importance, metric(name, importance));
  const lead = `How much worse ${METRIC_NAMES[name]} gets when a column is shuffled.`;
  return card(
    "Top columns",
    lead,
    helpful.length
      ? h("div.bars", helpful.map(bar))
      : h("p", "No column makes a clear difference."),
  );
}
