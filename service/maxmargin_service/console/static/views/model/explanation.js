import { h } from "../../lib/dom.js";
import { cell } from "../../lib/format.js";
import { METHODS } from "../../lib/methods.js";
import { clipped, numeric, table } from "../../parts/layout.js";
import { rowName } from "./row-details.js";
import { thumbnail } from "./thumbnail.js";

function termName(term) {
  if (term.name !== undefined) return `${term.name} = ${cell(term.value)}`;
  if (term.row == null) return `Landmark ${term.landmark}`;
  const name = [rowName(term), ...Object.values(term.ids)].join(" · ");
  return term.label == null ? name : `${name} (${cell(term.label)})`;
}

/** A text's strongest words, and what is left of its contribution. */
function wordRows({ name, words, contribution }) {
  const rest = words.reduce((left, word) => left - word.contribution, contribution);
  return [
    ...words.map((word) => [`“${word.word}”`, word.contribution]),
    [`The rest of ${name}`, rest],
  ];
}

function sidesOf({ positive, negative }, model) {
  if (METHODS[model.estimator.type].task === "novelty") return ["Outlier", "Normal"];
  return positive == null ? ["Lower", "Higher"] : [cell(negative ?? "The rest"), cell(positive)];
}

/** The terms of a decision value, each with a bar to the side that it pushes to. `format`
 * shows a value. */
export function explanation(item, model, format) {
  const { contributions, remainder, baseline, decision_value: total } = item;
  const picture = ({ features, row }) =>
    features && row != null && thumbnail(features, model.features, "Its image");
  const rows = [
    ...contributions.flatMap((term) =>
      term.words ? wordRows(term) : [[termName(term), term.contribution, picture(term)]],
    ),
    ["All the rest", remainder],
  ];
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value))) || 1;
  const bar = ([, value]) =>
    h(value < 0 ? "span.push.down" : "span.push", { "--size": Math.abs(value) / largest });
  const sides = sidesOf(item, model);
  const columns = [
    { title: "From", show: ([name, , image]) => h("div.term", image, clipped(name)) },
    {
      title: h("span.sides", h("span", "←", clipped(sides[0])), h("span", clipped(sides[1]), "→")),
      show: bar,
    },
    numeric("Push", ([, value]) => format(value)),
  ];
  const terms = contributions[0]?.row == null ? "What" : "The training rows that";
  const sum =
    baseline == null
      ? `All pushes add up to ${format(total)}.`
      : `They lead from ${format(baseline)} for a typical row to ${format(total)}.`;
  const unit = model.classes ? " These are on the model's own scale, not probabilities." : "";
  return [
    h("p.muted", `${terms} pushed the answer most. ${sum}${unit}`),
    h("div.pushes", table("Contributions", columns, rows)),
  ];
}
