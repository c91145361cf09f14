// The column to predict, and what is known of it.
import { get, ifAny, route } from "../../lib/api.js";
import { cell } from "../../lib/format.js";
import { select } from "../../parts/fields.js";

const MAX_CLASSES_AS_NUMBERS = 20; // a column of so few numbers may hold classes, or a quantity

export function targetControl(columns, given) {
  const names = columns.map(({ name }) => name);
  const usual = names.find((name) => /^(target|label|class|y)$/i.test(name)) ?? "";
  const several = Array.isArray(given) ? [[given.join(", "), given.join(", ")]] : [];
  const choices = [["", "Choose a column…"], ...several, ...names.map((name) => [name, name])];
  const value = several[0]?.[0] ?? (names.includes(given) ? given : usual);
  const control = select(choices, { required: true, value });
  return {
    control,
    read: () => (several.length && control.selectedIndex === 1 ? given : control.value),
  };
}

/** Says which goals could suit a target: those of two classes, of many, or of a quantity. */
export function kindsOfTarget(column, kind, task) {
  if (task === "novelty") return [];
  if (task === "regression") return ["quantity"];
  if (!column) return ["two", "many"];
  if (column.n_distinct === 2) return ["two"];
  if (kind === "duration" && !task) return ["quantity"];
  if (kind !== "numeric" || task) return ["many"];
  return column.n_distinct > MAX_CLASSES_AS_NUMBERS ? ["quantity"] : ["many", "quantity"];
}

/** Resolves to the classes of a column that has two, and else to none. */
export async function twoClassesOf(dataset, name, signal) {
  if (dataset.columns?.find((column) => column.name === name)?.n_distinct !== 2) return [];
  const found = await ifAny(get(route`datasets/${dataset.id}/classes`, { column: name }, signal));
  return (found?.items ?? []).map(({ label }) => cell(label));
}
