// What the console advises for each code of warning or error, in place of the API's own remedy.
//
// An entry takes the notice, and gives its `advice` and its `actions`. An action has a `text`, and
// either `change`, from a training's settings to new ones, or `reading`, options for the upload.
import { MARKERS, TASKS } from "./declarations.js";

const without = (map, names) =>
  Object.fromEntries(Object.entries(map ?? {}).filter(([name]) => !names.includes(name)));
const each = (names, value) => Object.fromEntries(names.map((name) => [name, value]));
const them = (columns) => (columns.length > 1 ? "them" : "it");

const set = (text, fields) => ({ text, change: (settings) => ({ ...settings, ...fields }) });
const read = (text, reading) => ({ text, reading });

function setEstimator(text, fields) {
  const change = (settings) => ({ ...settings, estimator: { ...settings.estimator, ...fields } });
  return { text, change };
}

/** `role` gives the columns their new part, in settings from which the old one is gone. */
function recast(text, columns, role) {
  const change = ({ types, text: texts, ...rest }) => {
    const cleared = { ...rest, types: without(types, columns), text: without(texts, columns) };
    return { ...cleared, ...role(cleared) };
  };
  return columns.length > 0 && { text, change };
}

const leaveOut = (columns) =>
  recast(`Leave ${them(columns)} out`, columns, ({ ignore, features }) => ({
    ignore: [...new Set([...(ignore ?? []), ...columns])],
    features: features?.filter((name) => !columns.includes(name)),
  }));

const asText = (columns) =>
  recast(`Learn from the words in ${columns.join(", ")}`, columns, ({ text }) => ({
    text: { ...text, ...each(columns, "tfidf") },
  }));

const TYPE_WORDS = {
  numeric: "numbers",
  categorical: "categories",
  date: "dates",
  time: "times of day",
  duration: "durations",
};
const retype = (columns, type) =>
  recast(`Read it as ${TYPE_WORDS[type]}`, columns, ({ types }) => ({
    types: { ...types, ...each(columns, type) },
  }));

// Another method takes other fields, and a goal or a transform is for one kind of target.
const retask = (type) =>
  set(type === "svr" ? "Predict a quantity" : "Predict classes", {
    estimator: { type },
    goal: undefined,
    target_transform: undefined,
  });

const moreTime = {
  text: "Allow four times as long",
  change: (settings) => ({ ...settings, time_limit_s: settings.time_limit_s * 4 || undefined }),
};

const USUAL_TYPES = { classification: "svc", regression: "svr" };
const defaultModel = {
  text: "Use the default model",
  change: ({ estimator, ...settings }) => {
    const type = USUAL_TYPES[TASKS[estimator?.type]];
    return { ...settings, search: undefined, estimator: type && { type } };
  },
};

const IMPROVEMENTS = {
  default: defaultModel,
  best: set("Search for the best model", { search: "best" }),
  balanced: setEstimator("Balance the classes", { class_weight: "balanced" }),
  logistic: setEstimator("Use the logistic loss", { loss: "logistic" }),
};
const improve =
  (advice) =>
  ({ suggested }) => ({ advice, actions: suggested.map((name) => IMPROVEMENTS[name]) });

const DATE_ORDERS = { dmy: "Day first", mdy: "Month first", ymd: "Year first" };
const READING = "under “How to read the file”";
const header = ({ suggested: [header] }) => ({
  actions: [
    header &&
      read(`The first row ${header === "true" ? "names the columns" : "is data"}`, { header }),
  ],
});
const quotes = ({ suggested: [quote] }) => ({
  actions: [read(quote === "none" ? "Quotes are only text" : "Quotes enclose cells", { quote })],
});
const retyping =
  (advice) =>
  ({ columns, suggested: [type] }) => ({ advice, actions: [retype(columns, type)] });

const REMEDIES = {
  likely_leak: ({ columns }) => ({ actions: [leaveOut(columns)] }),
  too_many_categories: ({ columns }) => ({ actions: [leaveOut(columns), asText(columns)] }),
  text_as_categories: ({ columns }) => ({ actions: [asText(columns)] }),
  column_left_out: ({ columns }) => ({ actions: [asText(columns)] }),
  no_features: () => ({ advice: "Tick some under “Columns”, or check how the file was read." }),
  odd_cell: retyping("Correct the file, or choose another type."),
  type_guessed: retyping("If that is wrong, choose another type."),
  not_numeric: retyping("Correct the file, or let such cells count as missing."),
  infinite_cell: retyping("Write a large number instead, if that is what it means."),
  merged_spellings: ({ columns, suggested: [how] }) => ({
    actions: [
      how === "case_sensitive"
        ? read("Keep the spellings apart", { case_sensitive: "true" })
        : retype(columns, how),
    ],
  }),
  extreme_cell: ({ suggested: [scale] }) => ({
    actions: [scale && set("Take them as they are", { scale })],
  }),
  ids_as_categories: retyping(),
  several_labels: retyping(),
  task_guessed: ({ suggested: [type] }) => ({ actions: [retask(type)] }),
  too_many_classes: () => ({
    advice: "Check that it is the right column.",
    actions: [retask("svr")],
  }),
  class_never_predicted: improve("If such a class matters, it needs more weight or more rows."),
  no_better_than_constant: improve("These columns, or so few rows, may not tell the target."),
  worse_than_linear: improve(),
  margin_collapsed: improve(),
  goal_not_met: () => ({ advice: "Ask for less, or allow more time." }),
  infeasible_nu: improve("Lower ν."),
  unscaled_features: ({ suggested: [scale] }) => ({
    actions: [set("Scale the columns", { scale })],
  }),
  not_converged: ({ suggested: [reason] }) =>
    ({
      time_limit: { actions: [moreTime] },
      max_iter: { actions: [setEstimator("Lift the limit", { max_iter: undefined })] },
      stalled: { advice: "A lower C or degree usually helps." },
    })[reason],
  search_cut_short: () => ({ actions: [moreTime] }),
  long_job: () => ({
    actions: [
      setEstimator("Approximate the kernel", { n_components: "auto", solver: undefined }),
      set("Stop after ten minutes", { time_limit_s: 600 }),
    ],
  }),
  version_held: () => ({ advice: "To serve it all the same, promote it under “Versions”." }),
  too_few_rows: ({ suggested: [validation] }) => ({
    actions: [validation && set("Do without validation", { validation })],
  }),
  no_validation: ({ cause }) => ({
    advice: cause && "Choose folds or a hold-out under “Validation, scaling and time limit”.",
  }),
  ambiguous_date: ({ suggested }) => ({
    advice: "Say which it is.",
    actions: suggested.map((order) => read(DATE_ORDERS[order], { date_order: order })),
  }),
  ambiguous_decimal: () => ({
    advice: "Say which mark is the decimal one.",
    actions: [read("The point", { decimal: "." }), read("The comma", { decimal: "," })],
  }),
  likely_marker: ({ suggested: [marker] }) => ({
    actions: [read(`${marker} means missing`, { missing: [marker, ...MARKERS].join() })],
  }),
  merged_markers: () => ({ advice: `If one of them is a value, list only the others ${READING}.` }),
  other_sheets: ({ suggested }) => ({
    actions: suggested.map((sheet) => read(`Read ${sheet}`, { sheet })),
  }),
  header_guessed: header,
  repeated_names: header,
  empty_file: header,
  stray_quotes: quotes,
  unclosed_quote: quotes,
  ragged_row: () => ({
    advice: `Look there for a missing or stray separator or quote, or name them ${READING}.`,
  }),
  invalid_encoding: () => ({ advice: `Save it as UTF-8, or name its encoding ${READING}.` }),
};

// The API's names for things, in the order in which they are replaced.
const OWN_WORDS = [
  [/(that|by) MAXMARGIN_\w+/g, "$1 this service"],
  [/(^|[.:] )instances\[0\]/g, "$1The row"],
  [/\binstances\[0\]/g, "the row"],
  [/(^|[.:] )time_limit_s\b/g, "$1The time limit"],
  [/\btime_limit_s\b/g, "the time limit"],
  [/^keep would/, "The columns to keep would"],
  [/^estimator\./, ""],
  [/\bcp(\d{3,4})\b/g, "code page $1"],
];

export const inOwnWords = (text) =>
  OWN_WORDS.reduce((result, [pattern, words]) => result.replace(pattern, words), text);

/** { text, actions }. A notice that has no `cause` apart from its remedy is shown as it came. */
export function remedyFor(notice) {
  const { code, cause, detail } = notice;
  const isKnown = Object.hasOwn(REMEDIES, code) && (cause || code === "search_cut_short");
  const { advice, actions = [] } = isKnown
    ? REMEDIES[code]({ columns: [], suggested: [], ...notice })
    : {};
  return {
    text: [inOwnWords(cause ?? detail), advice].filter(Boolean).join(" "),
    actions: actions.filter(Boolean),
  };
}
