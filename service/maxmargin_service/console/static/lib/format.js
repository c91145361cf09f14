const NONE = "–";
const SHARES = ["accuracy", "balanced_accuracy", "weighted_accuracy", "outlier_share"];

export const METRIC_NAMES = {
  micro_f1: "Micro F1",
  accuracy: "Accuracy",
  balanced_accuracy: "Balanced accuracy",
  weighted_accuracy: "Weighted accuracy",
  macro_f1: "Macro F1",
  precision: "Precision",
  recall: "Recall",
  f1: "F1",
  expected_cost: "Cost for each row",
  hamming_loss: "Hamming loss",
  roc_auc: "ROC AUC",
  average_precision: "Average precision",
  log_loss: "Log loss",
  rmse: "RMSE",
  mae: "MAE",
  r2: "R²",
  outlier_share: "Outliers",
};

export const LOSSES = ["rmse", "mae", "log_loss", "hamming_loss", "expected_cost"];

/** Rounds to a few significant digits, but keeps all of a whole part that is not huge. */
export function number(value, digits = 3) {
  if (value == null) return NONE;
  const size = Math.abs(value);
  const options = size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  const isExtreme = size !== 0 && (size < 1e-4 || size >= 1e12);
  const text = isExtreme ? value.toExponential(1) : value.toLocaleString("en", options);
  return text.replace(".0e", "e").replaceAll("-", "−");
}

/** Rounds to the decimal place of `unit`, which is the least difference that is to show. */
export function toUnit(value, unit) {
  const decimals = Math.max(0, -Math.floor(Math.log10(unit) + 1e-9));
  if (!(unit > 0) || decimals > 10 || Math.abs(value) >= 1e12) return precise(value);
  const rounded = Number(value.toFixed(decimals)) + 0; // never −0
  return rounded.toLocaleString("en", { maximumFractionDigits: decimals }).replace("-", "−");
}

/** Keeps enough digits to tell two close values apart. */
export function precise(value) {
  if (Math.abs(value) < 100 || Math.abs(value) >= 1e5) return number(value, 6);
  return value.toLocaleString("en", { maximumSignificantDigits: 6 }).replace("-", "−");
}

export function fixed(value) {
  if (value == null || Math.abs(value) >= 100) return number(value);
  return value
    .toFixed(3)
    .replace(/^-(?=0\.000)/, "")
    .replace("-", "−");
}

export function percent(share) {
  return share == null ? NONE : `${(100 * share).toFixed(1)}%`;
}

export function metric(name, value) {
  if (SHARES.includes(name)) return percent(value);
  return ["rmse", "mae", "expected_cost"].includes(name) ? number(value) : fixed(value);
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(seconds) {
  if (seconds == null) return NONE;
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export function timeLeft(seconds) {
  if (seconds == null) return null;
  const [unit, size] = seconds < 90 ? ["second", 1] : ["minute", 60];
  const count = Math.max(1, Number((seconds / size).toPrecision(seconds / size < 10 ? 1 : 2)));
  return `about ${counted(Math.round(count), unit)} left`;
}

export function moment(text, timeStyle = "short") {
  return new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

/** Joins those of the sentences that apply. */
export const prose = (...sentences) => sentences.filter(Boolean).join(" ");

/** Shows a value from the user's data or request. */
export function cell(value) {
  if (value == null) return NONE;
  if (typeof value === "number") return String(Number(value.toPrecision(12)));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
