// A table's columns: which are used, and as what.
import { fill, h, refill } from "../../lib/dom.js";
import { cell, number } from "../../lib/format.js";
import { checkbox, field, select } from "../../parts/fields.js";
import { clipped, numeric, table } from "../../parts/layout.js";
import { pager } from "../../parts/paging.js";

const PAGE_SIZE = 25;
const N_EXAMPLES = 4;
const TYPES = {
  numeric: "Number",
  categorical: "Category",
  date: "Date",
  time: "Time of day",
  duration: "Duration",
  tags: "Tags",
  tfidf: "Text, by its words",
  embedding: "Text, by its meaning",
};

const isText = (kind) => kind === "tfidf" || kind === "embedding";
const usualKind = ({ type, is_prose }) => (type === "text" || is_prose ? "tfidf" : type);
// The service leaves out ids, names and empty columns, unless a request names them.
const isUsual = (column) =>
  column.is_prose || (column.type !== "text" && !column.is_id && column.n_distinct > 0);
const entryOf = (map, name) => (map && Object.hasOwn(map, name) ? map[name] : undefined);

function roleOf(column, { features, ignore, types, text }) {
  const [how, type] = [entryOf(text, column.name), entryOf(types, column.name)];
  const isNamed = features ? features.includes(column.name) : isUsual(column) || Boolean(type);
  return {
    column,
    isUsed: (isNamed || Boolean(how)) && !ignore?.includes(column.name),
    kind: how?.method ?? how ?? usualKind(type ? { type } : column),
    how,
  };
}

function settingsOf(roles, partOf) {
  const [ignore, types, text] = [[], [], []];
  for (const { column, isUsed, kind, how } of roles) {
    const { name } = column;
    if (partOf(name)) {
      if (kind !== usualKind(column) && !isText(kind)) types.push([name, kind]);
    } else if (!isUsed) {
      ignore.push(name);
    } else if (isText(kind)) text.push([name, how?.method === kind ? how : kind]);
    else if (kind !== usualKind(column) || !isUsual(column)) types.push([name, kind]);
  }
  const map = (entries) => (entries.length ? Object.fromEntries(entries) : undefined);
  return {
    features: undefined,
    ignore: ignore.length ? ignore : undefined,
    types: map(types),
    text: map(text),
  };
}

/**
 * `partOf(name)` says what a column is for, if not to learn from. `kindOf` gives a column's type as
 * it is now chosen.
 */
export function columnChooser(dataset, settings, partOf) {
  const roles = dataset.columns.map((column) => roleOf(column, settings));
  const [list, count] = [h("div.stack"), h("span.muted", { role: "status" })];
  let offset = 0;

  const matching = () => {
    const part = search.value.trim().toLowerCase();
    return roles.filter(({ column }) => column.name.toLowerCase().includes(part));
  };

  function use(role) {
    const { name } = role.column;
    if (partOf(name)) return h("span.check", h("b", name), h("span.hint", partOf(name)));
    const oninput = (event) => {
      role.isUsed = event.target.checked;
      showCount();
    };
    return checkbox(clipped(name), { checked: role.isUsed, "aria-label": `Use ${name}`, oninput });
  }

  function kind(role) {
    const { name } = role.column;
    const oninput = (event) => {
      Object.assign(role, { kind: event.target.value, isUsed: true });
      render();
    };
    return select(TYPES, {
      value: role.kind,
      "aria-label": `Type of ${name}`,
      "data-key": name,
      oninput,
    });
  }

  const examples = ({ column }) =>
    clipped(
      dataset.preview
        .slice(0, N_EXAMPLES)
        .map((row) => cell(row[column.name]))
        .join(", "),
    );
  const columns = [
    { title: "Column", show: use },
    { title: "Type", show: kind },
    { title: "First values", show: examples },
    numeric("Distinct", ({ column }) => number(column.n_distinct)),
    numeric("Missing", ({ column }) => number(column.n_missing)),
  ];

  const nUsed = () => roles.filter((role) => role.isUsed && !partOf(role.column.name)).length;

  function showCount() {
    fill(count, `${number(nUsed())} of ${number(roles.length)} used`);
  }

  function render(from = offset) {
    offset = from;
    const found = matching();
    const place = { total: found.length, offset, limit: PAGE_SIZE };
    const shown = table("Columns", columns, found.slice(offset, offset + PAGE_SIZE));
    refill(list, found.length ? [shown, pager(place, render)] : h("p.muted", "No column matches."));
    showCount();
  }

  const all = (text, isUsed) => {
    const onclick = () => {
      for (const role of matching()) role.isUsed = isUsed;
      render();
      list.dispatchEvent(new Event("input", { bubbles: true }));
    };
    return h("button", { type: "button", onclick }, text);
  };
  const onkeydown = (event) => {
    if (event.key === "Enter") event.preventDefault(); // which would start the training
  };
  const search = h("input", { type: "search", oninput: () => render(0), onkeydown });
  const tools = [
    field("Find columns", search),
    all("Tick these", true),
    all("Untick these", false),
  ];
  render();
  return {
    element: [h("div.row.bottom", tools, count), list],
    read: () => settingsOf(roles, partOf),
    nUsed,
    kindOf: (name) => roles.find((role) => role.column.name === name)?.kind,
    render,
  };
}
