// What a job that applied a model has made.
import { download, get, ifAny, route, withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, METRIC_NAMES, metric, number, percent, precise } from "../../lib/format.js";
import { curlFold } from "../../parts/curl.js";
import { badge, card, clipped, numeric } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { pagedTable } from "../../parts/paging.js";
import { agreementCard, classCards, groupsCard, scoresTable } from "../../parts/scores.js";

const EVERY_ROW = "A row for each of the file's, in the same order.";
const LEAST_CERTAIN = "The rows that the model is least sure of, with their lines in the file.";

function downloadCard(job, dataset, lead) {
  const stem = `${dataset?.name.split(".")[0] ?? job.model}-${job.kind === "score" ? "scored" : "doubtful"}`;
  const request = (format) => ({
    path: withQuery(route`jobs/${job.id}/result`, { format }),
    saveAs: `${stem}.${format}`,
  });
  const outlet = h("div");
  const button = (kind, format, text) =>
    h(kind, { onclick: attempt(outlet, () => download(request(format))) }, text);
  const buttons = [
    button("button.primary", "csv", "Download as CSV"),
    button("button", "parquet", "Download as Parquet"),
  ];
  return card(
    "Result",
    lead,
    h("div.row", buttons),
    outlet,
    curlFold(() => request("csv")).element,
  );
}

const change = (format, now, before) => (column) =>
  column[now] == null ? "–" : `${format(column[before])} → ${format(column[now])}`;
const DRIFT_COLUMNS = [
  { title: "Column", show: ({ name }) => clipped(name) },
  { title: "Since training", show: ({ moved }) => (moved ? badge("Moved", "warn") : "Steady") },
  numeric("Size (PSI)", ({ psi }) => psi.toFixed(2)),
  numeric("Median", change(precise, "median", "training_median")),
  numeric("Missing", change(percent, "missing", "training_missing")),
  numeric("New categories", ({ unseen }) => percent(unseen)),
  numeric("Out of range", (column) => number(column.n_out_of_range)),
];

async function driftCard(job, signal) {
  const fetchPage = (place) => get(route`jobs/${job.id}/drift`, place, signal);
  const list = await ifAny(
    pagedTable({ label: "Drift", columns: DRIFT_COLUMNS, fetchPage, signal }),
  );
  const lead =
    "Answers are less sure where this file is unlike the training rows. Those that moved most come first.";
  return list && card("Drift", lead, list);
}

function evaluation(scores) {
  const lead = `On ${counted(scores.n_rows, "row")} of this file.`;
  return [
    card("Scores", lead, scoresTable([["This file", scores]])),
    classCards(scores, "file's"),
    groupsCard(scores.groups, "file's"),
  ];
}

function comparison({ metric: name, versions, difference, interval, better }) {
  const signed = (value) => `${value > 0 ? "+" : ""}${metric(name, value)}`;
  const verdict =
    better == null ? "These rows cannot tell which is better." : `Version ${better} is better.`;
  const size =
    interval &&
    ` From version ${versions[0].version} to ${versions[1].version}, ${METRIC_NAMES[name]} changes by ${signed(difference)}; with 95% certainty, by ${interval.map(signed).join(" to ")}.`;
  const sides = versions.map((side) => [`Version ${side.version}`, side.metrics]);
  const scores = versions[0].metrics && scoresTable(sides);
  return card("Comparison", null, h("p", h("b", verdict), size), scores);
}

export async function resultsOf(job, settings, dataset, signal) {
  const figures = () => get(route`jobs/${job.id}/metrics`, {}, signal);
  const makers = {
    score: async () => [
      downloadCard(job, dataset, settings.least_certain ? LEAST_CERTAIN : EVERY_ROW),
      await driftCard(job, signal),
    ],
    label_errors: () => downloadCard(job, dataset, "The rows whose labels the model doubts most."),
    evaluate: async () => [evaluation(await figures()), await driftCard(job, signal)],
    compare: async () => comparison(await figures()),
    compress: async () => agreementCard(await figures()),
  };
  return makers[job.kind]?.();
}
