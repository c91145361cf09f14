// The estimators, and those of their fields that the forms offer.
import {
  DECLARED,
  INDEFINITE,
  KERNELS,
  OF_DISTANCE,
  SOLVERS,
  TASKS,
  WITHOUT_NEGATIVES,
} from "./declarations.js";
import { counted, number } from "./format.js";

const { precomputed: _, ...FORMULAS } = KERNELS; // the forms send rows, and never kernel values
const CONSTANTS = ["gamma", "degree", "coef0"];
const KERNEL = ["kernel", ...CONSTANTS, "feature_learning"];
const KERNEL_AND_C = ["kernel", "C", ...CONSTANTS, "feature_learning"];

export const TASK_NAMES = {
  classification: "Classification",
  regression: "Regression",
  novelty: "Novelty detection",
};

const method = (name, fields) => ({ name, fields });

export const METHODS = {
  svc: method("Support vector machine", [
    ...KERNEL_AND_C,
    ...["multiclass", "solver", "n_components", "hard_margin", "loss", "probability"],
  ]),
  nu_svc: method("ν-SVM", [...KERNEL, "nu", "multiclass", "probability"]),
  rvc: method("Relevance vector machine", KERNEL),
  perceptron: method("Perceptron", ["averaged"]),
  least_squares: method("Least squares", ["ridge"]),
  knn: method("Nearest neighbours", ["k"]),
  svr: method("Support vector regression", [...KERNEL_AND_C, "epsilon", "n_components"]),
  nu_svr: method("ν-SVR", [...KERNEL_AND_C, "nu"]),
  rvr: method("Relevance vector regression", KERNEL),
  one_class: method("One-class SVM", ["kernel", ...CONSTANTS, "nu"]),
};

/** With no `type`, the service picks svc or svr by the target. */
export const AUTOMATIC = method("Automatic: SVM or SVR", [
  ...KERNEL_AND_C,
  "n_components",
  "loss",
  "probability",
]);

// A field has `choices`, or a slider's `stops`, or else is a flag, which sends true.
// Given the fields before it, `offered` hides a field, `allows` hides a choice that could only
// fail, and `preset` gives a value that the API needs and has no default for.
const decades = (from, to) =>
  Array.from({ length: 6 * (to - from) + 1 }, (_, at) =>
    Number(`${[1, 1.5, 2, 3, 5, 7][at % 6]}e${from + Math.floor(at / 6)}`),
  );
const steps = (count, divisor = 1) => Array.from({ length: count }, (_, at) => (at + 1) / divisor);

const isJoint = ({ multiclass }) => multiclass === "weston_watkins";
const isDefinite = ({ kernel, coef0 }) => !INDEFINITE.includes(kernel) && !(coef0 < 0);
const needsFeatures = (values) => isJoint(values) || SOLVERS[values.solver]?.isExact === false;

export const FIELDS = {
  kernel: {
    label: "Kernel",
    choices: FORMULAS,
    // Only a kernel of distances can fence rows in, wherever they lie.
    allows: (kernel, { type }) => type !== "one_class" || OF_DISTANCE.includes(kernel),
  },
  C: { label: "C", hint: "Cost of an error", stops: decades(-2, 3) },
  gamma: { label: "γ", hint: "How local", stops: decades(-2, 2) },
  degree: { label: "Degree", stops: steps(8) },
  coef0: { label: "Offset", hint: "In the kernel", stops: steps(9, 2).map((step) => step - 2.5) },
  nu: { label: "ν", hint: "Share of errors", stops: steps(19, 20) },
  epsilon: { label: "ε", hint: "Tolerated error", stops: steps(20, 20) },
  ridge: { label: "Ridge", hint: "Penalty", stops: [0, ...decades(-1, 3)] },
  k: { label: "k", hint: "Neighbours", stops: steps(25) },
  feature_learning: {
    label: "Learned features",
    choices: {
      curves: "A curve for each column",
      diagonal: "A weight for each column",
      full: "A weight for each direction",
    },
    allows: (form, { kernel = DECLARED.kernel.usual }) =>
      form === "diagonal" ||
      (!WITHOUT_NEGATIVES.includes(kernel) && (form === "full" || OF_DISTANCE.includes(kernel))),
  },
  loss: {
    label: "Loss",
    choices: { hinge: "Hinge", squared_hinge: "Squared hinge", logistic: "Logistic" },
    allows: (loss, { kernel }) => loss !== "logistic" || kernel === "linear",
    offered: (values) => !values.hard_margin && !isJoint(values),
  },
  multiclass: {
    label: "Several classes",
    choices: {
      ovo: "One against one",
      ovr: "One against the rest",
      weston_watkins: "Weston-Watkins",
    },
    allows: (scheme, { type }) => type === "svc" || scheme !== "weston_watkins",
  },
  solver: {
    label: "Solver",
    choices: {
      auto: "Automatic",
      smo: "SMO",
      platt: "Platt's SMO",
      qp: "Quadratic programme",
      dual_cd: "Dual coordinate descent",
      sgd: "Stochastic gradient",
      subgradient: "Subgradient",
    },
    allows: (name, values) =>
      name === "auto" ||
      (!(isJoint(values) && SOLVERS[name].isExact) &&
        (SOLVERS[name].takesIndefinite || isDefinite(values))),
  },
  n_components: {
    label: "Landmarks",
    hint: "To approximate",
    stops: decades(1, 3),
    takesAuto: true,
    preset: (values) => (needsFeatures(values) ? 100 : undefined),
    offered: (values, isOptional) =>
      values.kernel !== "linear" &&
      (needsFeatures(values) || (isOptional && !SOLVERS[values.solver])),
  },
  hard_margin: {
    label: "Hard margin",
    offered: (values) =>
      isDefinite(values) &&
      !isJoint(values) &&
      !values.n_components &&
      SOLVERS[values.solver]?.hasDual !== false,
  },
  probability: { label: "Fit probabilities" },
  averaged: { label: "Average the weights" },
};

// The service serves the declarations: each type's task, each default, and what has an effect.
for (const [type, method] of Object.entries(METHODS)) method.task = TASKS[type];
for (const [name, field] of Object.entries(FIELDS)) field.usual = DECLARED[name].usual ?? undefined;

/** Whether a form with these values shows the field. */
export function applies(name, values, isOptional = false) {
  const [other, enabling] = DECLARED[name].onlyWith ?? [];
  const hasEffect = !other || enabling.includes(values[other] ?? DECLARED[other].usual);
  return hasEffect && (FIELDS[name].offered?.(values, isOptional) ?? true);
}

/** Gives those of a field's choices that can work with these values. */
export function choicesOf(name, values) {
  const { choices, allows = () => true } = FIELDS[name];
  return (
    choices && Object.fromEntries(Object.entries(choices).filter(([one]) => allows(one, values)))
  );
}

const MARGIN_KINDS = { on_margin: "On the margin", inside_margin: "Inside the margin" };
const KINDS = {
  classification: { ...MARGIN_KINDS, misclassified: "Misclassified" },
  regression: { on_tube: "On the tube", outside_tube: "Outside the tube" },
  novelty: { ...MARGIN_KINDS, misclassified: "Outlier" },
};

/** The names of the kinds of support vector that this type of estimator can have. */
export const kindNames = (type) => KINDS[TASKS[type]];

/** Gives a line such as "Support vector machine · RBF kernel · C = 1 · γ = 0.25". */
export function describeEstimator(estimator) {
  const numbers = Object.keys(FIELDS)
    .filter((name) => FIELDS[name].stops && typeof estimator[name] === "number")
    .filter((name) => name !== "coef0" || estimator.coef0)
    .map((name) => `${FIELDS[name].label}\u00a0=\u00a0${number(estimator[name])}`);
  const kernel = estimator.kernel && `${KERNELS[estimator.kernel]} kernel`;
  const parts = [METHODS[estimator.type].name, kernel, estimator.hard_margin && "hard margin"];
  const weights = estimator.class_weight && "weighted classes";
  const { loss, feature_learning: form, blend } = estimator;
  const extras = [
    loss && loss !== "hinge" && `${FIELDS.loss.choices[loss].toLowerCase()} loss`,
    form && FIELDS.feature_learning.choices[form].toLowerCase(),
    blend && `blended with ${counted(blend.length, "other")}`,
  ];
  return [...parts, ...numbers, ...extras, weights].filter(Boolean).join(" · ");
}
