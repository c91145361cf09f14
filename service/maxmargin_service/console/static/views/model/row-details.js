// Where a support vector is in the user's file, and what its values are.
import { get, ifAny, route } from "../../lib/api.js";
import { openDialog } from "../../lib/dialog.js";
import { h } from "../../lib/dom.js";
import { cell, counted } from "../../lib/format.js";

const MAX_VALUES = 2000;

/** Makes a function that gives vectors their `line` and `ids`, as far as those are known. */
export function placeFinder(model, signal) {
  let dataset = model.dataset;
  return async (vectors) => {
    const rows = vectors.map((vector) => vector.row).join();
    const found = dataset && (await ifAny(get(route`datasets/${dataset}/rows`, { rows }, signal)));
    if (!found) dataset = null; // it was deleted
    return vectors.map((vector, at) => ({ ...vector, ids: {}, ...found?.items[at] }));
  };
}

export const rowName = ({ line, row }) => (line == null ? `Row ${row}` : `Line ${line}`);

function entriesOf(features, names) {
  if (Array.isArray(features)) return features.map((value, at) => [names[at], value]);
  if (!Array.isArray(features.indices)) return Object.entries(features);
  return features.indices.map((index, at) => [names[index] ?? `x${index}`, features.values[at]]);
}

export function showValues(vector, features, model) {
  const entries = [...Object.entries(vector.ids), ...entriesOf(features, model.features)];
  const entry = ([name, value]) => [h("dt", name), h("dd", cell(value))];
  const left = entries.length - MAX_VALUES;
  return openDialog(rowName(vector), ({ dismiss }) => ({
    content: [
      h("div.values", { tabIndex: 0 }, h("dl.facts", entries.slice(0, MAX_VALUES).map(entry))),
      left > 0 && h("p.muted", `And ${counted(left, "more value")}.`),
      h("div.row", h("button", { type: "button", onclick: dismiss }, "Close")),
    ],
  }));
}
