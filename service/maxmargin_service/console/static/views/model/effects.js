// How each of the top columns moves the answer.
import { ifAny } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { cell, number, percent } from "../../lib/format.js";
import { colour } from "../../lib/theme.js";
import { axis, chart, pairs, plot, series } from "../../parts/chart.js";
import { card, clipped, numeric, table } from "../../parts/layout.js";
import { emptyCard } from "../../parts/states.js";

const [N_COLUMNS, MAX_CLASSES, MAX_CATEGORIES] = [8, 6, 12];
const DAY_MS = 86_400_000;
const UNITS = { probability: "Probability", score: "Score", decision_value: "Decision value" };
const PLACES = {
  date: (days) => new Date(days * DAY_MS).toISOString().slice(0, 10),
  time: (hours) => new Date((hours / 24) * DAY_MS).toISOString().slice(11, 16),
};

const range = (values) => Math.max(...values) - Math.min(...values);

/** Gives [name, means] for each line: of many classes, those that move most. */
function linesOf({ classes, predictions, label }) {
  if (!classes) return [[label == null ? "Mean" : cell(label), predictions]];
  const all = classes.map((name, at) => [cell(name), predictions.map((row) => row[at])]);
  const moving = all.toSorted((a, b) => range(b[1]) - range(a[1])).slice(0, MAX_CLASSES);
  return all.filter((line) => moving.includes(line));
}

function categories(effect) {
  const format = effect.unit === "probability" ? percent : number;
  const columns = [
    { title: "Value", show: (at) => clipped(effect.values[at]) },
    numeric("Rows", (at) => percent(effect.shares[at])),
    ...linesOf(effect).map(([name, means]) => numeric(clipped(name), (at) => format(means[at]))),
  ];
  return table(effect.name, columns, [...effect.values.keys()].slice(0, MAX_CATEGORIES));
}

function curve(effect, title, limits) {
  const places = effect.positions ?? effect.values;
  const configure = () => {
    const lines = linesOf(effect).map(([name, means], at) =>
      series(at, name, pairs(places, means)),
    );
    const edge = (values, fill) => ({
      data: pairs(places, values),
      ...{ showLine: true, borderWidth: 0, pointRadius: 0, pointHitRadius: 0, fill },
      backgroundColor: colour("series-0", 0.15),
    });
    const band = effect.classes ? [] : [edge(effect.low, "+1"), edge(effect.high, false)];
    const ticks = effect.type in PLACES ? { callback: PLACES[effect.type] } : {};
    return plot([...lines, ...band], axis("", { ticks }), axis(title, limits));
  };
  return chart(`The effect of ${effect.name}`, configure);
}

export async function effectsTab({ model, read }) {
  const items = (await ifAny(read("effects", { top: N_COLUMNS })))?.items;
  if (!items?.length) {
    const text = "They need columns of numbers, dates or categories, and typical training rows.";
    return emptyCard("No effects", text);
  }
  const [{ unit, label, classes }] = items;
  const title = `${UNITS[unit] ?? model.target ?? "Prediction"}${label == null ? "" : ` of ${label}`}`;
  const all = items.flatMap((one) =>
    classes ? one.predictions.flat() : [...one.low, ...one.high],
  );
  const limits = { suggestedMin: Math.min(...all), suggestedMax: Math.max(...all) };
  const content = (one) =>
    ["categorical", "tags"].includes(one.type) ? categories(one) : curve(one, title, limits);
  const lead = `${title}, on average over typical rows, when only one column is changed. The points are denser where the rows are${classes ? "" : ", and the band holds the middle 80% of the answers"}. This describes the model, and shows no causes.`;
  return [
    h("p.muted", lead),
    h(
      "div.cards.narrow",
      items.map((one) => card(one.name, null, content(one))),
    ),
  ];
}
