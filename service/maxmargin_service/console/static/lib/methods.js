// The estimators, and those of their fields that the forms offer.
import { number } from "./format.js";

const KERNEL = ["kernel", "gamma", "degree"];
const KERNEL_AND_C = ["kernel", "C", "gamma", "degree"];
const CLASS_FLAGS = ["class_weight", "probability"];
const LINEAR_SOLVERS = ["dual_cd", "sgd", "subgradient"];

export const TASK_NAMES = {
  classification: "Classification",
  regression: "Regression",
  novelty: "Novelty detection",
};

const method = (name, task, fields) => ({ name, task, fields });

export const METHODS = {
  svc: method("Support vector machine", "classification", [
    ...KERNEL_AND_C,
    ...["multiclass", "solver", "n_components", "hard_margin", ...CLASS_FLAGS],
  ]),
  nu_svc: method("ν-SVM", "classification", [...KERNEL, "nu", "multiclass", ...CLASS_FLAGS]),
  rvc: method("Relevance vector machine", "classification", KERNEL),
  perceptron: method("Perceptron", "classification", ["averaged"]),
  least_squares: method("Least squares", "classification", ["ridge"]),
  knn: method("Nearest neighbours", "classification", ["k"]),
  svr: method("Support vector regression", "regression", [...KERNEL_AND_C, "epsilon"]),
  nu_svr: method("ν-SVR", "regression", [...KERNEL_AND_C, "nu"]),
  rvr: method("Relevance vector regression", "regression", KERNEL),
  one_class: method("One-class SVM", "novelty", [...KERNEL, "nu"]),
};

/** With no `type`, the service picks svc or svr by the target. */
export const AUTOMATIC = method("Automatic: SVM or SVR", null, [...KERNEL_AND_C, ...CLASS_FLAGS]);

// A field has `choices`, or a slider's `stops`, or else is a flag, which sends `ticked` or true.
// `usual` is the API's default, and `preset` is sent where the API has none.
const decades = (from, to) =>
  Array.from({ length: 6 * (to - from) + 1 }, (_, at) =>
    Number(`${[1, 1.5, 2, 3, 5, 7][at % 6]}e${from + Math.floor(at / 6)}`),
  );
const steps = (count, divisor = 1) => Array.from({ length: count }, (_, at) => (at + 1) / divisor);

export const FIELDS = {
  kernel: {
    label: "Kernel",
    usual: "rbf",
    choices: { rbf: "RBF", linear: "Linear", poly: "Polynomial", sigmoid: "Sigmoid" },
  },
  C: {
    label: "C",
    hint: "Cost of an error",
    usual: 1,
    stops: decades(-2, 3),
    applies: (values) => !values.hard_margin,
  },
  gamma: {
    label: "γ",
    hint: "How local",
    usual: "scale",
    stops: decades(-2, 2),
    applies: (values) => values.kernel !== "linear",
  },
  degree: {
    label: "Degree",
    usual: 3,
    stops: steps(8),
    applies: (values) => values.kernel === "poly",
  },
  nu: { label: "ν", hint: "Share of errors", usual: 0.5, stops: steps(19, 20) },
  epsilon: { label: "ε", hint: "Tolerated error", usual: 0.1, stops: steps(20, 20) },
  ridge: { label: "Ridge", hint: "Penalty", usual: 0, stops: [0, ...decades(-1, 3)] },
  k: { label: "k", hint: "Neighbours", usual: 5, stops: steps(25) },
  multiclass: {
    label: "Several classes",
    usual: "ovo",
    choices: {
      ovo: "One against one",
      ovr: "One against the rest",
      weston_watkins: "Weston-Watkins",
    },
  },
  solver: {
    label: "Solver",
    usual: "auto",
    choices: {
      auto: "Automatic",
      smo: "SMO",
      platt: "Platt's SMO",
      qp: "Quadratic programme",
      dual_cd: "Dual coordinate descent",
      sgd: "Stochastic gradient",
      subgradient: "Subgradient",
    },
  },
  n_components: {
    label: "Landmarks",
    hint: "Nyström",
    stops: decades(1, 3),
    preset: 100,
    applies: ({ kernel, multiclass, solver }) =>
      kernel !== "linear" && (multiclass === "weston_watkins" || LINEAR_SOLVERS.includes(solver)),
  },
  hard_margin: { label: "Hard margin" },
  class_weight: {
    label: "Balance the classes",
    ticked: "balanced",
    applies: (values) => !values.hard_margin,
  },
  probability: { label: "Fit probabilities" },
  averaged: { label: "Average the weights" },
};

const MARGIN_KINDS = { on_margin: "On the margin", inside_margin: "Inside the margin" };
const KINDS = {
  classification: { ...MARGIN_KINDS, misclassified: "Misclassified" },
  regression: { on_tube: "On the tube", outside_tube: "Outside the tube" },
  novelty: { ...MARGIN_KINDS, misclassified: "Outlier" },
};

/** The names of the kinds of support vector that this type of estimator can have. */
export const kindNames = (type) => KINDS[METHODS[type].task];

/** As in "Support vector machine · RBF kernel · C = 1 · γ = 0.25". */
export function describeEstimator(estimator) {
  const numbers = Object.keys(FIELDS)
    .filter((name) => FIELDS[name].stops && typeof estimator[name] === "number")
    .map((name) => `${FIELDS[name].label}\u00a0=\u00a0${number(estimator[name])}`);
  const kernel = estimator.kernel && `${FIELDS.kernel.choices[estimator.kernel]} kernel`;
  const parts = [METHODS[estimator.type].name, kernel, estimator.hard_margin && "hard margin"];
  const weights = estimator.class_weight && "weighted classes";
  return [...parts, ...numbers, weights].filter(Boolean).join(" · ");
}
