// How a job validates and scales, and how long it may take.
import { h } from "../../lib/dom.js";
import { field, select } from "../../parts/fields.js";

const VALIDATIONS = new Map([
  ["Automatic", undefined],
  ["5 folds", { folds: 5 }],
  ["10 folds", { folds: 10 }],
  ["Hold out 20%", { holdout: 0.2 }],
  ["None", "none"],
]);
const SCALES = new Map([
  ["Automatic", undefined],
  ["Mean 0, deviation 1", "standard"],
  ["To [−1, 1]", "minmax"],
  ["Divide by the largest", "maxabs"],
  ["Divide by 255, for pixels", { divide: 255 }],
  ["None", "none"],
]);

const named = (names) => [...names].map((name) => [name, name]);

/** A fold, and `read` for its fields of the request. A matrix has no `columns` to group by. */
export function procedureFold(columns) {
  const onchange = () => {
    group.disabled = VALIDATIONS.get(validation.value) === "none";
  };
  const validation = select(named(VALIDATIONS.keys()), { onchange });
  const group = select([["", "None"], ...named((columns ?? []).map(({ name }) => name))]);
  const scale = select(named(SCALES.keys()));
  const timeLimit = h("input", { type: "number", step: "any", placeholder: "None" });

  function read() {
    const method = VALIDATIONS.get(validation.value);
    return {
      validation: group.value && method !== "none" ? { ...method, group: group.value } : method,
      scale: SCALES.get(scale.value),
      time_limit_s: timeLimit.value ? timeLimit.valueAsNumber : undefined,
    };
  }

  const fields = h(
    "div.fields",
    field("Validation", validation),
    columns && field("Group column", group),
    field("Scaling", scale),
    field("Time limit", timeLimit, "Seconds"),
  );
  const note =
    "Rows with the same value in the group column, such as one patient's, are held out together. It is not used as a feature.";
  const content = h("div.stack", fields, columns && h("p.hint", note));
  return {
    element: h("details", h("summary", "Validation, scaling and time limit"), content),
    read,
  };
}
