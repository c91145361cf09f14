// How a job validates and scales, and how long it may take.
import { h } from "../../lib/dom.js";
import { cell } from "../../lib/format.js";
import { field, select } from "../../parts/fields.js";
import { foldOf } from "../../parts/layout.js";

const VALIDATIONS = [
  ["Automatic", undefined],
  ["5 folds", { folds: 5 }],
  ["10 folds", { folds: 10 }],
  ["Hold out 20%", { holdout: 0.2 }],
  ["None", "none"],
];
const SCALES = [
  ["Automatic", undefined],
  ["Mean 0, deviation 1", "standard"],
  ["By median and quartiles", "robust"],
  ["By rank", "quantile"],
  ["To [−1, 1]", "minmax"],
  ["Divide by the largest", "maxabs"],
  ["Each row to length 1", "unit"],
  ["Divide by 255, for pixels", { divide: 255 }],
  ["None", "none"],
];
const NOTE =
  "Rows with the same value in the group column, such as one patient's, are held out together, and it is no feature. With a time column, the model is always validated on later rows.";

/** Offers a list of [text, value]. A value that was given through the API joins it. */
function valueChoice(entries, value) {
  const isIt = ([, other]) => JSON.stringify(other) === JSON.stringify(value ?? undefined);
  const all = entries.some(isIt) ? entries : [...entries, [cell(value), value]];
  const control = select(
    all.map(([text]) => [text, text]),
    { value: all.find(isIt)[0] },
  );
  return { control, read: () => all[control.selectedIndex][1] };
}

/** A fold, and `read` for its fields of the request. A matrix has no `columns` to group by. */
export function procedureFold(columns, settings) {
  const given = settings.validation ?? {};
  const { group: grouping, time: timing, ...rest } = given === "none" ? {} : given;
  const validation = valueChoice(
    VALIDATIONS,
    Object.keys(rest).length ? rest : given === "none" ? given : undefined,
  );
  const names = [["", "None"], ...(columns ?? []).map(({ name }) => [name, name])];
  const [group, time] = [grouping, timing].map((value) => select(names, { value: value ?? "" }));
  const scale = valueChoice(SCALES, settings.scale);
  const timeLimit = h("input", { type: "number", step: "any", value: settings.time_limit_s });
  const disable = () => {
    group.disabled = time.disabled = validation.read() === "none";
  };

  function read() {
    const method = validation.read();
    const more = { group: group.value || undefined, time: time.value || undefined };
    return {
      validation: (more.group || more.time) && method !== "none" ? { ...method, ...more } : method,
      scale: scale.read(),
      time_limit_s: timeLimit.value ? timeLimit.valueAsNumber : undefined,
    };
  }

  const fields = h(
    "div.fields",
    { oninput: disable },
    field("Validation", validation.control),
    columns && [field("Group column", group), field("Time column", time)],
    field("Scaling", scale.control),
    field("Time limit", timeLimit, "Seconds"),
  );
  disable();
  const note = columns && h("p.hint", NOTE);
  const hasChoices = Object.values(read()).some(Boolean);
  return { element: foldOf(hasChoices, "Validation, scaling and time limit", fields, note), read };
}
