import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { table } from "./layout.js";
import { loadInto } from "./states.js";

const PAGE_SIZE = 20;

export function pager({ total, offset, limit }, onMove) {
  if (total <= limit) return null;
  const move = (text, to) => {
    const isOff = to < 0 || to >= total;
    const onclick = () => isOff || onMove(to);
    return h("button", { "data-key": text, "aria-disabled": isOff, onclick }, text);
  };
  const place = `${number(offset + 1)}–${number(Math.min(total, offset + limit))} of ${number(total)}`;
  return h(
    "div.row.end",
    h("span.muted", place),
    move("Previous", offset - limit),
    move("Next", offset + limit),
  );
}

/**
 * A table of one of the API's lists, or null if that is empty. `fetchPage` takes
 * { offset, limit }. The element's `build` gives its content afresh, at the same page.
 */
export async function pagedTable(label, columns, fetchPage, signal) {
  const place = { offset: 0, limit: PAGE_SIZE };
  const move = (offset) => {
    place.offset = offset;
    loadInto(element, build, signal);
  };
  const build = async () => {
    const { total, items } = await fetchPage(place);
    return total ? [table(label, columns, items), pager({ total, ...place }, move)] : null;
  };
  const element = h("div.stack", { build }, await build());
  return element.hasChildNodes() ? element : null;
}
