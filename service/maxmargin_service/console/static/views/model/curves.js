import { h } from "../../lib/dom.js";
import { cell } from "../../lib/format.js";
import { colour } from "../../lib/theme.js";
import { axis, chart, guide, pairs, plot, series } from "../../parts/chart.js";
import { card } from "../../parts/layout.js";
import { empty } from "../../parts/states.js";

const DIAGONAL = pairs([0, 1], [0, 1]);
const CURVES = {
  roc: {
    title: "ROC",
    lead: "The nearer to the top left, the better the class is ranked above the rest.",
    axes: ["False positive rate", "True positive rate"],
    hasDiagonal: true,
  },
  precision_recall: {
    title: "Precision and recall",
    lead: "What finding more of a class costs in false alarms.",
    axes: ["Recall", "Precision"],
  },
  calibration: {
    title: "Calibration",
    lead: "On the diagonal, a probability of 0.7 comes true 70% of the time.",
    axes: ["Predicted probability", "Share that was the class"],
    hasDiagonal: true,
    pointRadius: 4,
  },
};

function classCurveCard(name, classes) {
  const { title, lead, axes, hasDiagonal, pointRadius = 0 } = CURVES[name];
  if (!classes[0][name]) {
    return card(
      title,
      lead,
      empty("No probabilities", "Train with “Fit probabilities” to see this curve."),
    );
  }
  const configure = () => {
    const lines = classes.map((own, at) =>
      series(at, cell(own.label), pairs(own[name].x, own[name].y), { pointRadius }),
    );
    const scales = axes.map((text) => axis(text, { min: 0, max: 1 }));
    return plot(hasDiagonal ? [...lines, guide(DIAGONAL)] : lines, ...scales);
  };
  return card(title, lead, chart(`${title} curves`, configure));
}

function scatterCards({ actual, predicted }) {
  const errors = actual.map((value, at) => value - predicted[at]);
  const scatter = (lead, [xName, x], [yName, y], ideal) => {
    const title = `${yName} against ${xName.toLowerCase()}`;
    const ends = [Math.min(...x), Math.max(...x)];
    const configure = () => {
      const style = { showLine: false, borderWidth: 0, backgroundColor: colour("series-0", 0.55) };
      const dots = series(0, "Row", pairs(x, y), style);
      return plot([dots, guide(pairs(ends, ideal ?? ends))], axis(xName), axis(yName));
    };
    return card(title, lead, chart(title, configure));
  };
  const predictions = ["Predicted", predicted];
  return [
    scatter("A perfect model puts every row on the diagonal.", ["Actual", actual], predictions),
    scatter("A pattern here is what the model misses.", predictions, ["Error", errors], [0, 0]),
  ];
}

export async function curvesTab({ read }) {
  const { training, validation } = await read("curves");
  const { per_class: classes, scatter } = validation ?? training ?? {};
  if (!scatter && !classes?.length) {
    return h(
      "section.card",
      empty("No curves", "They need a model that was trained here, on a target."),
    );
  }
  const source = validation ? "validation rows" : "training rows, since it was not validated";
  const which = classes?.length === 1 ? `, for the class ${cell(classes[0].label)}` : "";
  const cards = scatter
    ? scatterCards(scatter)
    : Object.keys(CURVES).map((name) => classCurveCard(name, classes));
  return [h("p.muted", `From the model's ${source}${which}.`), h("div.cards.narrow", cards)];
}
