// One method: its board, its controls, and what came of its latest fit.
import { call, post, route } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { duration, METRIC_NAMES, metric, number } from "../../lib/format.js";
import { recall, remember } from "../../lib/memory.js";
import { FIELDS, kindNames, METHODS } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { estimatorForm } from "../../parts/estimator-form.js";
import { figures } from "../../parts/layout.js";
import { failure, noticeOf, warnings } from "../../parts/notices.js";
import { board } from "./board.js";
import { refitter } from "./fitting.js";
import { marksOf } from "./painting.js";
import { CLASS_NAMES } from "./sketch.js";

const ABOUT = {
  svc: "It looks for the widest empty band between the classes. Only the marked points shape it.",
  nu_svc: "An SVM in which at least the share ν of the points are support vectors.",
  rvc: "A Bayesian relative of the SVM, which keeps far fewer points, often far from the boundary.",
  perceptron: "It stops at the first line that separates, and never settles if there is none.",
  least_squares: "Every point pulls on the line, even one that is far on its own side.",
  knn: "Each place takes the class that is most common among its nearest points.",
  svr: "It looks for the flattest curve whose tube holds the points. Those inside have no say.",
  nu_svr: "It sizes the tube itself, so that at most the share ν of the points lie outside.",
  rvr: "A Bayesian relative of SVR, which keeps few points and says how unsure it is.",
  one_class: "It ignores the classes, and fences in all but about the share ν of the points.",
};

const INSEPARABLE =
  "This kernel cannot separate the classes. Untick “Hard margin”, or choose a richer kernel.";

const LEFT_OUT = ["probability", "feature_learning", "loss"];
const FEW_POINTS = 3;
// Without an offset these kernels are odd, and cannot draw a ring.
const OFFSETS = { poly: 1, sigmoid: -1 };

/** A kernel must reach from one lone point to the other, or no band lies between them. */
function gammaFor(points) {
  if (points.length > FEW_POINTS) return 0.5;
  const squares = points.flatMap((a) => points.map((b) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2));
  const { stops } = FIELDS.gamma;
  return stops.findLast((gamma) => gamma <= 0.5 && gamma * Math.max(...squares) <= 1) ?? stops[0];
}

/** Gives the numbers that a method starts with, until the user moves them. */
const suited = ({ type, kernel }, { points }) => ({
  C: 3,
  epsilon: 0.35,
  gamma: kernel === "sigmoid" ? 0.1 : gammaFor(points),
  nu: type === "nu_svc" ? 0.5 : 0.2,
  coef0: OFFSETS[kernel] ?? 0,
  k: points.length < 10 ? 1 : 5,
});

const NO_BAND = "No band shows: the margin runs through the points, or lies beyond the plane.";

/** Whether the margin leaves room beyond it, for the dashed line to enclose. */
const hasBand = ({ regions }) =>
  regions.some(({ margin }) => margin?.some((value) => value > 1.01));

const isRelevance = (type) => type === "rvc" || type === "rvr";

function legend(drawing, type) {
  const [{ curve }, vectors] = [drawing, marksOf(drawing)];
  const entry = (style, text) => h("li", h(`span.key.${style}`), text);
  const names = kindNames(type);
  const kinds = [...Object.keys(names), null].flatMap((kind) => {
    const count = vectors.filter((vector) => vector.kind === kind).length;
    const name = names[kind] ?? (isRelevance(type) ? "Relevance vector" : "Support vector");
    return count ? entry(kind ?? "on_margin", [name, h("b", count)]) : [];
  });
  return h(
    "ul.legend",
    entry("line", curve ? "Prediction" : "Boundary"),
    hasBand(drawing) && entry("line.dashed", "Margin"),
    curve?.spread && entry("line.dashed", type === "rvr" ? "One standard deviation" : "Tube"),
    kinds,
  );
}

function summary(drawing, { type, kernel }) {
  const { length } = drawing.support_vectors;
  const unit =
    kernel === "linear" ? "in the plane's units" : "in the kernel's space, not the plane";
  return figures(
    [METRIC_NAMES[drawing.metric], metric(drawing.metric, drawing.score)],
    length > 0 && [isRelevance(type) ? "Relevance vectors" : "Support vectors", length],
    drawing.regions[0]?.margin && ["Margin width", number(drawing.margin_width), unit],
    ["Fit time", duration(drawing.fit_seconds)],
  );
}

/** Its choices are kept with the points. */
export function panel(title, sketch, type, signal) {
  const memory = `${title}.${sketch.isRegression}`;
  let fit = {};
  const plane = board(sketch, () => fit);
  const [overlay, caption] = [h("div.overlay", { role: "status" }), h("div.caption")];
  const about = h("p.muted");
  const report = h("div.stack.report", { role: "status" });
  const form = estimatorForm({
    initial: recall(memory) ?? { type },
    suited: (given) => suited(given, sketch),
    tasks: sketch.isRegression ? ["regression"] : ["classification", "novelty"],
    sliders: true,
    offers: (name) => (name === "multiclass" ? sketch.nClasses > 2 : !LEFT_OUT.includes(name)),
    onChange: refit,
  });
  const curl = curlFold(request);
  const startFit = refitter(fitOnce, show, signal);

  function request(seconds) {
    const estimator = form.read();
    const points = sketch.points.map(({ x, y }) => [x, y]);
    const json = { estimator, points, time_limit_s: seconds };
    if (METHODS[estimator.type].task === "classification") {
      json.labels = sketch.points.map((point) => point.label);
      json.names = CLASS_NAMES;
    }
    return { ...post(route`playground`, json), signal };
  }

  async function fitOnce(seconds) {
    const [asked, fitted] = [request(seconds), [...sketch.points]];
    const { labels, estimator } = asked.json;
    if (!fitted.length || (labels && sketch.nClasses < 2)) {
      const hint = labels ? "Place points of at least two classes." : "Place a few points.";
      return { hint: h("p.notice", hint) };
    }
    try {
      const { drawing, error } = await call(asked);
      const notice = error && failure(error.code === "not_separable" ? INSEPARABLE : error);
      return { drawing, fitted, estimator, notice };
    } catch (error) {
      return signal.aborted ? {} : { notice: failure(noticeOf(error)) };
    }
  }

  function show(latest) {
    fit = latest;
    const { drawing, hint, notice, isDraft, isFinal } = fit;
    const full = sketch.isFull && h("p.notice", "There is no room for more points.");
    const lacksBand = drawing?.regions[0]?.margin && !hasBand(drawing) && h("p.notice", NO_BAND);
    fill(overlay, notice ?? hint ?? (full || lacksBand));
    fill(caption, drawing && legend(drawing, fit.estimator.type));
    const notes = isDraft ? h("p.muted", "Still solving…") : warnings(drawing?.warnings ?? []);
    fill(report, drawing && [summary(drawing, fit.estimator), notes]);
    plane.redraw();
    if (isFinal) element.ariaBusy = null;
  }

  function refit() {
    element.ariaBusy = "true";
    remember(memory, form.given);
    fill(about, ABOUT[form.read().type]);
    curl.refresh();
    startFit();
  }

  const element = h(
    "section.card.panel",
    { "aria-label": title },
    h("div", h("div.stage", plane.element, overlay), caption),
    h("div.stack", form.element, about, report, curl.element),
  );
  const onPoints = () => {
    if (sketch.preset) show({}); // a fit of other points altogether would mislead meanwhile
    form.render();
    plane.redraw();
    refit();
  };
  sketch.addEventListener("change", onPoints, { signal });
  refit();
  return element;
}
