import { h } from "../../lib/dom.js";
import { cell, number } from "../../lib/format.js";
import { table } from "../../parts/layout.js";

function termName(term) {
  if (term.name !== undefined) return `${term.name} = ${cell(term.value)}`;
  if (term.row == null) return `Landmark ${term.landmark}`;
  return term.label == null ? `Row ${term.row}` : `Row ${term.row} · ${cell(term.label)}`;
}

/** The terms of a decision value, each with a bar to the side that it pushes to. */
export function explanation({
  contributions,
  remainder,
  decision_value: total,
  positive,
  negative,
}) {
  const rows = [
    ...contributions.map((own) => [termName(own), own.contribution]),
    ["All the rest", remainder],
  ];
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value))) || 1;
  const bar = ([, value]) =>
    h(value < 0 ? "span.push.down" : "span.push", { "--size": Math.abs(value) / largest });
  const sides =
    positive == null ? ["Lower", "Higher"] : [cell(negative ?? "The rest"), cell(positive)];
  const columns = [
    { title: "From", show: ([name]) => h("span.clipped", name) },
    { title: h("span.sides", h("span", `← ${sides[0]}`), h("span", `${sides[1]} →`)), show: bar },
    { title: "Push", numeric: true, show: ([, value]) => number(value) },
  ];
  return [
    h("h3", "Why"),
    h("p.muted", `What pushed the decision most. Together it comes to ${number(total)}.`),
    table("Contributions", columns, rows),
  ];
}
