// How good a model is and what it goes by, in plain words.
import { h } from "../../lib/dom.js";
import { counted, LOSSES, METRIC_NAMES, metric, number, percent, prose } from "../../lib/format.js";
import { card, figures, meter } from "../../parts/layout.js";

function inPractice(scores) {
  if (scores.accuracy != null) return `it was right ${percent(scores.accuracy)} of the time`;
  if (scores.mae != null) return `it was off by ${number(scores.mae)} on average`;
  if (scores.hamming_loss != null)
    return `${percent(1 - scores.hamming_loss)} of its labels were right`;
  return `it called ${percent(scores.outlier_share)} outliers`;
}

/** The service warns where a difference is more than chance, so its warnings decide. */
function standing({ warnings }, name, validation, { linear }) {
  const has = (code) => warnings.some((notice) => notice.code === code);
  if (has("no_better_than_constant"))
    return "That is no better than always giving the same answer.";
  if (has("worse_than_linear"))
    return "That beats a constant answer, but a linear model does better.";
  if (linear?.[name] == null) return "That beats always giving the same answer.";
  const lead = (validation[name] - linear[name]) * (LOSSES.includes(name) ? -1 : 1);
  return lead > 0.01 * Math.abs(linear[name])
    ? "That beats both a constant answer and a linear model."
    : "That beats a constant answer, and is about what a linear model gets.";
}

function atThreshold({ threshold, estimator, goal }, { precision, recall }) {
  const rest = `it finds ${percent(recall)} of “${estimator.positive_class}”, and ${percent(precision)} of its alarms are right.`;
  const purpose = goal ? "serves your goal" : "finds the rare class";
  return threshold != null && recall != null && `At the threshold that ${purpose}, ${rest}`;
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
      ? `${where}, ${inPractice(scores)}.`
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
