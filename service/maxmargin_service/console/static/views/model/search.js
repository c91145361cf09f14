import { h } from "../../lib/dom.js";
import { cell, counted, LOSSES, METRIC_NAMES, metric, number, prose } from "../../lib/format.js";
import { FIELDS } from "../../lib/methods.js";
import { axis, chart, logAxis, plot, series } from "../../parts/chart.js";
import { badge, card, heatTable, numeric, table } from "../../parts/layout.js";
import { emptyCard } from "../../parts/states.js";

const MAX_LISTED = 10;

const labelOf = (name) =>
  FIELDS[name]?.label ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function valueText(value) {
  if (Array.isArray(value)) return counted(value.length, "more machine"); // those of a blend
  return typeof value === "number" ? number(value) : cell(value);
}

function valuesOf(candidates, name) {
  const texts = new Set(candidates.map((trial) => JSON.stringify(trial.params[name] ?? null)));
  const size = (value) => (typeof value === "number" ? value : Number.MAX_VALUE);
  return [...texts].map((text) => JSON.parse(text)).sort((a, b) => size(a) - size(b));
}

/** The candidates that have the best one's choices, whatever their numbers. */
function alike({ candidates, best }, free) {
  const held = Object.keys(best).filter(
    (name) => !free.includes(name) && typeof best[name] !== "number",
  );
  const isAlike = ({ params }) =>
    free.every((name) => name in params) && held.every((name) => isSame(params[name], best[name]));
  return candidates.filter(isAlike);
}

function heatCard(search, ranked, [down, across]) {
  const won = (trial) => isSame(trial.params, search.best);
  const place = (trial) => (ranked.includes(trial) ? ranked.indexOf(trial) : ranked.length);
  const shown = alike(search, [down, across]).sort(
    (a, b) => won(b) - won(a) || a.dropped - b.dropped || place(a) - place(b),
  );
  if (shown.length < 2) return null;
  const [rows, columns] = [valuesOf(shown, down), valuesOf(shown, across)];
  const others = [...new Set(shown.flatMap((trial) => Object.keys(trial.params)))].filter(
    (name) => name !== down && name !== across && valuesOf(shown, name).length > 1,
  );
  const cellAt = (row, column) => {
    const found = shown.find(({ params }) =>
      isSame([params[down], params[across]], [rows[row], columns[column]]),
    );
    if (found?.validation == null)
      return found && { text: "failed", faint: true, title: found.error?.detail };
    // The heat goes by rank, so that a few hopeless candidates do not wash out the differences that matter.
    const heat =
      1 - ranked.findIndex((trial) => trial.validation === found.validation) / ranked.length;
    const text = metric(search.metric, found.validation) + (found.dropped ? "*" : "");
    const title = others
      .map((name) => `${labelOf(name)} = ${valueText(found.params[name])}`)
      .join(", ");
    return { text, heat, title, chosen: won(found) };
  };
  const title = `${labelOf(down)} × ${labelOf(across)}`;
  const titles = { label: title, rowTitle: labelOf(down), columnTitle: labelOf(across) };
  const note = prose(
    others.length > 0 &&
      `Each cell has the best of the values of ${others.map(labelOf).join(" and ")} tried there.`,
    rows.some((_, row) => columns.some((_, column) => !cellAt(row, column))) &&
      `Blank cells were not tried${shown.length < search.candidates.length ? " with the winner's other choices" : ""}.`,
    shown.some((trial) => trial.dropped) && "* Dropped early, so scored on fewer rows or folds.",
  );
  return card(
    title,
    `${METRIC_NAMES[search.metric]} in validation. A stronger colour is better, and the outlined cell won.`,
    heatTable({ ...titles, rows: rows.map(valueText), columns: columns.map(valueText), cellAt }),
    note && h("p.hint", note),
  );
}

/** The longest line through the candidates along one parameter. A tie goes to the better. */
function longestPath(ranked, name) {
  const usable = ranked.filter((trial) => typeof trial.params[name] === "number");
  const lines = Map.groupBy(usable, (trial) =>
    JSON.stringify({ ...trial.params, [name]: trial.n_rows }),
  );
  const [longest = []] = [...lines.values()].sort((a, b) => b.length - a.length);
  return longest.sort((a, b) => a.params[name] - b.params[name]);
}

function tradeOffCard(search, ranked, name) {
  const path = longestPath(ranked, name);
  if (path.length < 2) return null;
  const [least, most] = [path[0], path.at(-1)].map((trial) => trial.params[name]);
  const configure = () => {
    const line = (title, at) => {
      const data = path.map((trial) => ({ x: trial.params[name], y: trial[title.toLowerCase()] }));
      return series(at, title, data, { pointRadius: 4 });
    };
    const x = (least > 0 && most > 20 * least ? logAxis : axis)(labelOf(name));
    const ticks = { callback: (value) => metric(search.metric, value) };
    return plot(
      ["Validation", "Training"].map(line),
      x,
      axis(METRIC_NAMES[search.metric], { ticks }),
    );
  };
  const held = Object.entries(path[0].params)
    .filter(([other]) => other !== name)
    .map(([other, value]) => `, at ${labelOf(other)} = ${valueText(value)}`);
  const title = `Bias and variance along ${labelOf(name)}${held.join("")}`;
  const lead = "Where both are poor, the model is too simple. Where they part, it learns noise.";
  return card(title, lead, chart(title, configure));
}

function rankingCard(search, ranked, varied) {
  const score = (title) =>
    numeric(title, (trial) => metric(search.metric, trial[title.toLowerCase()]));
  const setting = (name) => ({
    title: labelOf(name),
    show: (trial) => valueText(trial.params[name]),
  });
  const won = (trial) => isSame(trial.params, search.best);
  const evidence = (a, b) =>
    a.dropped - b.dropped || b.n_rows - a.n_rows || b.n_scored - a.n_scored;
  const finalists = ranked
    .toSorted((a, b) => won(b) - won(a) || evidence(a, b))
    .slice(0, MAX_LISTED);
  const [winner] = finalists;
  const isPartial = (trial) => evidence(trial, winner) > 0;
  const rank = {
    title: "Place",
    show: (trial) => {
      if (won(trial)) return badge("Winner", "good");
      return isPartial(trial) ? badge("Partly scored") : finalists.indexOf(trial) + 1;
    },
  };
  const counts = [
    numeric("Trained on", (trial) => number(trial.n_rows)),
    numeric("Scored on", (trial) => number(trial.n_scored)),
  ];
  const columns = [rank, score("Validation"), score("Training"), ...counts, ...varied.map(setting)];
  const ahead = ranked
    .slice(0, ranked.indexOf(winner))
    .filter((trial) => trial.validation !== winner.validation);
  const lead = prose(
    `The first ${finalists.length} of ${counted(ranked.length, "scored candidate")}, by ${METRIC_NAMES[search.metric]}.`,
    finalists.some(isPartial) &&
      "One that was partly scored saw fewer rows, so its score does not compare, and it comes last.",
    !ahead.every(isPartial) &&
      "A close rival lost on the rest of the evidence, such as how true its probabilities were.",
  );
  return card("Leaderboard", lead, table("Leaderboard", columns, finalists));
}

export async function searchTab({ read }) {
  const { search: found } = await read("metrics");
  if (!found) {
    const text = "Choose “Best” when you train, and the candidates appear here.";
    return emptyCard("This version was trained without a search", text);
  }
  const names = new Set(found.candidates.flatMap((trial) => Object.keys(trial.params)));
  // `best` also has what all the candidates share, such as the positive class.
  const own = Object.entries(found.best).filter(([name]) => names.has(name));
  const search = { ...found, best: Object.fromEntries(own) };
  const sign = LOSSES.includes(search.metric) ? 1 : -1;
  const ranked = search.candidates
    .filter((trial) => trial.validation != null)
    .sort((a, b) => sign * (a.validation - b.validation));
  const varied = [...names].filter((name) => valuesOf(search.candidates, name).length > 1);
  const ofBest = varied.filter((name) => name in search.best);
  const plane =
    ofBest.includes("C") && ofBest.includes("gamma") ? ["C", "gamma"] : ofBest.slice(0, 2);
  return [
    rankingCard(search, ranked, varied),
    plane.length === 2 && heatCard(search, ranked, plane),
    h(
      "div.cards",
      ofBest.map((name) => tradeOffCard(search, ranked, name)),
    ),
  ];
}
