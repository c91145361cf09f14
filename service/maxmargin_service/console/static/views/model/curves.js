import { fill, h } from "../../lib/dom.js";
import { cell } from "../../lib/format.js";
import { colour } from "../../lib/theme.js";
import { axis, chart, guide, pairs, plot, series } from "../../parts/chart.js";
import { field, select } from "../../parts/fields.js";
import { card } from "../../parts/layout.js";
import { emptyCard } from "../../parts/states.js";
import { thresholdCard } from "./threshold.js";

const MAX_TOGETHER = 6; // as many as there are colours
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
  const configure = () => {
    const lines = classes.map((curve, at) =>
      series(at, cell(curve.label), pairs(curve[name].x, curve[name].y), { pointRadius }),
    );
    const scales = axes.map((text) => axis(text, { min: 0, max: 1 }));
    return plot(hasDiagonal ? [...lines, guide(DIAGONAL)] : lines, ...scales);
  };
  return card(title, lead, chart(`${title} curves`, configure));
}

function classCards(classes) {
  const drawn = Object.keys(CURVES).filter((name) => classes[0][name]);
  return drawn.map((name) => classCurveCard(name, classes));
}

/** Too many classes to tell apart are shown one at a time. */
function classChooser(classes, nClasses, cards) {
  const show = (value) => fill(cards, classCards(value === "" ? classes : [classes[value]]));
  const all = classes.length < nClasses ? `The ${classes.length} most frequent` : "All together";
  const choices = [...classes.map((curve, at) => [at, cell(curve.label)]), ["", all]];
  show(0);
  const control = select(choices, { onchange: () => show(control.value) });
  return h("div.fields", field("Class", control, "Against the rest"));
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

export async function curvesTab(context) {
  const { model, read } = context;
  const { training, validation } = await read("curves");
  const { per_class: classes, scatter } = validation ?? training ?? {};
  if (!scatter && !classes?.length) {
    const text = "They compare predictions with a target, and this model has no such record.";
    return emptyCard("No curves", text);
  }
  const source = validation ? "validation rows" : "training rows, since it was not validated";
  const which = classes?.length === 1 ? `, for the class “${cell(classes[0].label)}”` : "";
  const lead = h("p.muted", `From the model's ${source}${which}.`);
  const cards = h("div.cards.narrow");
  const chooser =
    classes?.length > MAX_TOGETHER && classChooser(classes, model.classes.length, cards);
  if (!chooser) fill(cards, scatter ? scatterCards(scatter) : classCards(classes));
  const couldCalibrate = model.estimator.probability === false;
  const note =
    couldCalibrate && h("p.muted", "For a calibration curve, train with “Fit probabilities”.");
  const hasThreshold =
    classes?.length === 1 && classes[0].precision_recall.thresholds && !model.multilabel;
  return [lead, hasThreshold && thresholdCard(context, classes[0]), chooser, cards, note];
}
