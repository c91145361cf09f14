import { number } from "../../lib/format.js";
import { colour } from "../../lib/theme.js";
import { axis, chart, plot } from "../../parts/chart.js";
import { card } from "../../parts/layout.js";

// Each bin goes to the first band whose upper end lies beyond the bin's centre.
const CLASS_BANDS = [
  ["Wrong side", 0, "series-1"],
  ["Up to the margin", 1, "series-0"],
  ["Beyond it", Infinity, "faint"],
];
const NOVELTY_BANDS = [
  ["Outliers", 0, "series-1"],
  ["Normal", Infinity, "series-0"],
];

function histogram({ edges, counts }, bands, title) {
  const centres = counts.map((_, at) => Number(((edges[at] + edges[at + 1]) / 2).toFixed(9)));
  const bandOf = (centre) => bands.find(([, end]) => centre < end);
  const datasets = bands.map((band) => ({
    label: band[0],
    backgroundColor: colour(band[2]),
    data: centres.map((x, at) => ({ x, y: bandOf(x) === band ? counts[at] : null })),
    grouped: false,
    categoryPercentage: 1,
    borderRadius: 2,
  }));
  const x = axis(title, { type: "linear", offset: false, min: edges[0], max: edges.at(-1) });
  Object.assign(x.ticks, { includeBounds: false, maxTicksLimit: 12 });
  x.grid.offset = false;
  const config = plot(datasets, x, axis("Rows", { ticks: { precision: 0 } }));
  Object.assign(config.options.plugins.legend.labels, { boxWidth: 12, boxHeight: 12 });
  config.options.plugins.tooltip.callbacks.label = ({ parsed }) => `${number(parsed.y)} rows`;
  return { ...config, type: "bar" };
}

export function marginsCard(margins, isClassifier) {
  const [bands, title, lead] = isClassifier
    ? [
        CLASS_BANDS,
        "Margin, y·f(x)",
        "The boundary is at 0, and an SVM's margin at 1. Rows beyond that have no say in it.",
      ]
    : [NOVELTY_BANDS, "Decision value", "The boundary is at 0."];
  const configure = () => histogram(margins, bands, title);
  const box = chart("Histogram of the training rows' margins", configure, "low");
  return card("Margins of the training rows", lead, box);
}
