// What moving the threshold of a two-class model gains and costs.
import { post } from "../../lib/api.js";
import { fill, h, page } from "../../lib/dom.js";
import { cell, number, percent } from "../../lib/format.js";
import { axis, chart, guide, pairs, plot, series } from "../../parts/chart.js";
import { field } from "../../parts/fields.js";
import { card, figures } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { startVersion } from "../../parts/release.js";
import { takesThreshold } from "./score.js";

/** `curve` is the positive class's. */
export function thresholdCard({ model, path, signal }, { label, precision_recall: curve }) {
  const points = curve.thresholds
    .map((threshold, at) => ({ threshold, recall: curve.x[at], precision: curve.y[at] }))
    .filter((point) => point.recall > 0 && Number.isFinite(point.threshold))
    .sort((a, b) => a.threshold - b.threshold);
  if (points.length < 2) return null;
  const usual = model.threshold ?? (model.estimator.probability ? 0.5 : 0);
  const first = points.findIndex((point) => point.threshold >= usual);
  const input = h("input", {
    type: "range",
    max: points.length - 1,
    value: first < 0 ? points.length - 1 : first,
  });
  const [reading, outlet] = [h("div.stack"), h("div")];
  const configure = () => {
    const line = (at, title, name) => {
      const data = points.map((point) => ({ x: point.threshold, y: point[name] }));
      return series(at, title, data, { pointRadius: 0 });
    };
    const { threshold } = points[input.value];
    const lines = [line(0, "Found", "recall"), line(1, "Alarms that are right", "precision")];
    const shares = axis("", {
      min: 0,
      max: 1,
      ticks: { callback: (value) => `${number(100 * value)}%` },
    });
    return plot(
      [...lines, guide(pairs([threshold, threshold], [0, 1]))],
      axis("Threshold"),
      shares,
    );
  };
  const box = chart("Recall and precision by threshold", configure, "low");

  function use({ threshold }) {
    const make = () => startVersion(model.name, post(`${path}/threshold`, { threshold }), signal);
    const href = page("models", model.name, model.version, "score", threshold);
    return [
      model.validation_score &&
        h("button", { onclick: attempt(outlet, make) }, "Make a version with this threshold"),
      takesThreshold(model) && h("a.button", { href }, "Score a file at this threshold"),
    ];
  }

  input.oninput = () => {
    const point = points[input.value];
    input.ariaValueText = `${number(point.threshold)}, which finds ${percent(point.recall)}`;
    const shown = figures(
      ["Threshold", number(point.threshold)],
      ["Found", percent(point.recall)],
      ["Alarms that are right", percent(point.precision)],
    );
    fill(reading, h("div.row", shown, use(point)));
    box.redraw();
  };
  input.oninput();
  const lead = `A lower threshold finds more of “${cell(label)}”, and raises more false alarms. This version has ${number(usual)}.`;
  return card(
    "The threshold's trade-off",
    lead,
    box,
    field("Try a threshold", input),
    reading,
    outlet,
  );
}
