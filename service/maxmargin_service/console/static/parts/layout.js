import { h, page } from "../lib/dom.js";

export function heading(title, lead, ...actions) {
  return h(
    "header.heading",
    h("div", h("h1", title), lead && h("p.muted", lead)),
    actions.some(Boolean) && h("div.row", actions),
  );
}

export function card(title, lead, ...content) {
  const top = h("header", h("h2", title), lead && h("p.muted", lead));
  return h("section.card.stack", { "aria-label": title }, top, content);
}

/** A part that opens under its title. */
export const fold = (title, ...content) =>
  h("details", h("summary", title), h("div.stack", content));

/** A fold that starts open if it holds a choice, which must not be in force unseen. */
export const foldOf = (hasChoices, ...parts) => Object.assign(fold(...parts), { open: hasChoices });

/** A link to one of the console's pages, on one line. It keeps the focus through a `refill`. */
export function pageLink(text, parts, more) {
  return h("a.clipped", { href: page(...parts), "data-key": page(...parts), ...more }, text);
}

/** A named bar that is filled to `value`, from 0 to 1. */
export const meter = (name, value, text) =>
  h("label.odds", clipped(name), h("progress", { value }), text);

/** Takes [name, value, note] for each figure. */
export function figures(...entries) {
  const figure = ([name, value, note]) =>
    h("div", h("dt", name), h("dd", value), note && h("dd.note", note));
  return h("dl.figures", entries.filter(Boolean).map(figure));
}

/** The tone is good, warn, bad or busy. The text must say the same without it. */
export function badge(text, tone) {
  return h(tone ? `span.badge.${tone}` : "span.badge", text);
}

/** One line of text, which shows in full under the pointer. */
export function clipped(text) {
  return h("span.clipped", { title: text }, text);
}

/** A region that a keyboard can scroll when the content is wider than the screen. */
export function scroller(label, content) {
  return h(
    "div.scroller",
    { tabIndex: 0, role: "group", "aria-label": label, "data-key": label },
    content,
  );
}

export const numeric = (title, show) => ({ title, numeric: true, show });

/** A column has a `title` and a `show(item)`, and may be `numeric` or `sorted`. */
export function table(label, columns, items) {
  const className = (column) => (column.numeric ? "numeric" : null);
  const head = (column) =>
    h("th", { scope: "col", className: className(column), ariaSort: column.sorted }, column.title);
  const row = (item) =>
    h(
      "tr",
      columns.map((column) => h("td", { className: className(column) }, column.show(item))),
    );
  return scroller(
    label,
    h("table", h("thead", h("tr", columns.map(head))), h("tbody", items.map(row))),
  );
}

/** A table of `cellAt(row, column)`: { text, heat from 0 to 1, faint, chosen }, or null. */
export function heatTable({ label, rowTitle, columnTitle, rows, columns, cellAt }) {
  const draw = (cell) => {
    if (!cell) return h("td");
    const names = [cell.heat > 0.6 && "hot", cell.faint && "faint", cell.chosen && "chosen"];
    const className = names.filter(Boolean).join(" ");
    const text = [cell.text, cell.chosen && h("span.unseen", " (chosen)")];
    return h("td", { "--heat": cell.heat, className, title: cell.title }, text);
  };
  const line = (name, row) =>
    h(
      "tr",
      h("th", { scope: "row", title: name }, name),
      columns.map((_, column) => draw(cellAt(row, column))),
    );
  const head = h(
    "thead",
    h("tr", h("td"), h("th.axis", { colSpan: columns.length, scope: "colgroup" }, columnTitle)),
    h(
      "tr",
      h("th.axis", rowTitle),
      columns.map((name) => h("th", { scope: "col", title: name }, name)),
    ),
  );
  return scroller(
    label,
    h("table.heat", { "--columns": columns.length }, head, h("tbody", rows.map(line))),
  );
}
