// Chart.js, in the console's colours.
import { h } from "../lib/dom.js";
import { number, precise, toUnit } from "../lib/format.js";
import { colour } from "../lib/theme.js";

const { Chart } = globalThis;
const N_COLOURS = 6;
const SHAPES = ["circle", "rect", "triangle", "rectRot", "rectRounded"];
const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3], [14, 5]];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

/** Owns a chart for as long as it is on the page, and redraws it when the theme changes. */
class ChartBox extends HTMLElement {
  redraw = () => {
    if (!this.isConnected) return;
    Chart.defaults.color = colour("muted");
    const config = this.configure();
    if (this.chart) {
      Object.assign(this.chart, { data: config.data, options: config.options });
      this.chart.update();
    } else {
      this.chart = new Chart(this.querySelector("canvas"), config);
    }
  };

  connectedCallback() {
    addEventListener("themechange", this.redraw);
    this.redraw();
  }

  disconnectedCallback() {
    removeEventListener("themechange", this.redraw);
    this.chart?.destroy();
    this.chart = null;
  }
}
customElements.define("chart-box", ChartBox);

/** `configure` returns Chart.js's configuration. Call the element's `redraw` to run it again. */
export function chart(label, configure, className) {
  const canvas = h("canvas", { role: "img", "aria-label": label });
  return h("chart-box", { configure, className }, canvas);
}

/** Each series differs from the others in colour, and also in shape and dashes. */
export function series(at, label, data, more = {}) {
  const ink = colour(`series-${at % N_COLOURS}`);
  return {
    label,
    data,
    borderColor: ink,
    backgroundColor: ink,
    borderWidth: 2,
    borderDash: DASHES[at % DASHES.length],
    pointStyle: SHAPES[at % SHAPES.length],
    showLine: true,
    clip: 8,
    ...more,
  };
}

/** A faint line to compare with, which has no label and so no place in the legend. */
export function guide(data) {
  const style = { borderColor: colour("muted", 0.6), borderWidth: 1, borderDash: [4, 4] };
  return { data, ...style, showLine: true, pointRadius: 0, pointHitRadius: 0, order: 1 };
}

export function pairs(x, y) {
  return x.map((value, at) => ({ x: value, y: y[at] }));
}

/** Gives a tick enough digits to tell it from its neighbours. */
function tickText(value, _, ticks) {
  const gaps = ticks.slice(1).map((tick, at) => Math.abs(tick.value - ticks[at].value));
  const isFine = gaps.length > 0 && Math.min(...gaps) < Math.abs(value) / 20;
  return isFine ? toUnit(value, Math.min(...gaps) / 10) : number(value);
}

export function axis(title, { ticks, ...more } = {}) {
  return {
    title: { display: Boolean(title), text: title },
    grid: { color: colour("line", 0.6), tickLength: 0 },
    border: { color: colour("line") },
    ticks: {
      padding: 8,
      maxRotation: 0,
      autoSkipPadding: 12,
      maxTicksLimit: 7,
      callback: tickText,
      ...ticks,
    },
    ...more,
  };
}

/** The axis has a tick at each power of ten, unless the values span too little for that. */
export function logAxis(title, more) {
  const afterBuildTicks = (scale) => {
    const powers = scale.ticks.filter(({ value }) => Math.abs(Math.log10(value)) % 1 < 1e-9);
    if (powers.length > 1) scale.ticks = powers;
  };
  return axis(title, { type: "logarithmic", afterBuildTicks, ...more });
}

/** The configuration of points or lines on two numeric axes. */
export function plot(datasets, x, y) {
  const labels = { boxWidth: 26, boxHeight: 0, filter: (item) => item.text !== undefined };
  const display = datasets.filter((line) => line.label !== undefined).length > 1;
  const label = ({ dataset, parsed }) =>
    `${dataset.label}: ${precise(parsed.x)}, ${precise(parsed.y)}`;
  const tooltip = { callbacks: { label }, filter: ({ dataset }) => dataset.label !== undefined };
  return {
    type: "scatter",
    data: { datasets },
    options: {
      scales: { x, y },
      interaction: { mode: "nearest", intersect: false },
      plugins: { legend: { display, position: "bottom", labels }, tooltip },
    },
  };
}
