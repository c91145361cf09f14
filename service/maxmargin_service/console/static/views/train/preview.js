// How a data set was read, with the controls that overrule it.
import { h } from "../../lib/dom.js";
import { cell, counted, number } from "../../lib/format.js";
import { checkbox, select } from "../../parts/fields.js";
import { card, clipped, table } from "../../parts/layout.js";
import { warnings } from "../../parts/states.js";

const MAX_COLUMNS = 100;
const MAX_ROWS = 6;
const TYPES = { numeric: "Number", categorical: "Category", date: "Date", text: "Free text" };

function reading({ format, encoding, delimiter, decimal, sheet, header, index_base: base }) {
  const facts = [
    `Read as ${format}`,
    sheet && `sheet ${sheet}`,
    encoding,
    delimiter && `delimiter ${JSON.stringify(delimiter)}`,
    decimal === "," && "decimal commas",
    header === false && "no header",
    base != null && `indices from ${base}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function columnHead(column, roles) {
  const { name, type, n_missing: missing } = column;
  const isUseful = type !== "text" && !column.is_id && column.n_distinct > 0;
  const update = () => {
    const isUsed = use.firstChild.checked;
    // The service leaves out ids and free text, unless it is given their type.
    if (kind.value !== type || (isUsed && !isUseful)) roles.types.set(name, kind.value);
    else roles.types.delete(name);
    roles.ignored[isUseful && !isUsed ? "add" : "delete"](name);
    if (!isUsed) roles.types.delete(name);
  };
  const onUse = ({ target }) => {
    if (target.checked && kind.value === "text") kind.value = "categorical";
    update();
  };
  const onType = () => {
    use.firstChild.checked = kind.value !== "text";
    update();
  };
  const use = checkbox(name, { checked: isUseful, "aria-label": `Use ${name}`, oninput: onUse });
  const kind = select(TYPES, { value: type, "aria-label": `Type of ${name}`, oninput: onType });
  const distinct = `${number(column.n_distinct)} distinct`;
  return h(
    "div.column",
    use,
    kind,
    h("span.hint", distinct, missing > 0 && `, ${number(missing)} missing`),
  );
}

/** The user's choices go into `roles`: the map `types` and the set `ignored`. */
export function preview(dataset, roles) {
  if (!dataset.columns) {
    const labels = dataset.has_labels ? "its own labels" : "no labels";
    const text = `A matrix of ${counted(dataset.n_columns, "feature")}, with ${labels}.`;
    return card("How it was read", reading(dataset), warnings(dataset.warnings), h("p", text));
  }
  const columns = dataset.columns.slice(0, MAX_COLUMNS).map((column) => ({
    title: columnHead(column, roles),
    show: (row) => clipped(cell(row[column.name])),
  }));
  const unseen = dataset.columns.length - columns.length;
  return card(
    "How it was read",
    `${reading(dataset)}. Untick a column to leave it out.`,
    warnings(dataset.warnings),
    table("The first rows", columns, dataset.preview.slice(0, MAX_ROWS)),
    unseen > 0 && h("p.muted", `And ${counted(unseen, "more column")}.`),
  );
}
