import { h, refill } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { table } from "./layout.js";
import { loadInto } from "./states.js";

const PAGE_SIZE = 20;

export function pager({ total, offset, limit }, onMove) {
  if (total <= limit) return null;
  const move = (text, to) => {
    const isOff = to < 0 || to >= total;
    const onclick = () => isOff || onMove(to);
    return h("button", { type: "button", "data-key": text, "aria-disabled": isOff, onclick }, text);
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
 * A table of one of the API's lists, with `instead` in its place while that is empty. `fetchPage`
 * takes { offset, limit }. The element's `refresh` fetches the same page again.
 */
export async function pagedTable({ label, columns, fetchPage, instead, signal }) {
  let place = { offset: 0, limit: PAGE_SIZE };
  let latest = null;
  const content = ({ total, items }) =>
    total ? [table(label, columns, items), pager({ total, ...place }, move)] : instead;
  const build = async () => {
    latest = await fetchPage(place);
    return content(latest);
  };
  const move = (offset) => {
    place = { ...place, offset };
    loadInto(element, build, signal);
  };
  const refresh = async () => {
    const asked = place;
    const found = await fetchPage(asked);
    if (asked !== place || JSON.stringify(found) === JSON.stringify(latest)) return;
    if (found.total && !found.items.length) return move(place.offset - PAGE_SIZE);
    latest = found;
    refill(element, content(found));
  };
  const element = h("div.stack", { refresh }, await build());
  return element;
}
