// The plane on which points are placed, by pointer or by keyboard.
import { announce, h } from "../../lib/dom.js";
import { colour } from "../../lib/theme.js";
import { axis, chart, plot, series } from "../../parts/chart.js";
import { painter } from "./painting.js";
import { clamp, EXTENT } from "./presets.js";
import { CLASS_NAMES, ERASER } from "./sketch.js";

const REACH = 0.14;
const FINGER_PIXELS = 24;
const STEP = 0.1;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const RADII = [4.5, 5.5, 6, 5.5]; // which make the shapes look equally large

function configure(sketch, scene) {
  const datasets = CLASS_NAMES.map((name, label) => {
    const members = sketch.points.filter((point) => point.label === label);
    const data = members.map(({ x, y }) => ({ x, y }));
    const style = { borderColor: colour("surface"), borderWidth: 1, pointRadius: RADII[label] };
    return series(label, name, data, { showLine: false, ...style });
  });
  const side = () => axis("", { min: -EXTENT, max: EXTENT, ticks: { stepSize: 1 } });
  const config = plot(datasets, side(), side());
  Object.assign(config.options, { events: [], plugins: { legend: false, tooltip: false } });
  return { ...config, plugins: [painter(scene)] };
}

/** `fit()` gives { drawing, fitted }: the latest answer, and the points that it was for. */
export function board(sketch, fit) {
  let cursor = { x: 0, y: 0 };
  let showsCursor = false;
  let held = null;
  let [wasHolding, hasMoved] = [false, false];
  const scene = () => ({ ...fit(), cursor: showsCursor && cursor });
  const box = chart("The points and the fitted model", () => configure(sketch, scene));

  function placeOf({ clientX, clientY }) {
    const { left, top } = box.getBoundingClientRect();
    const { x, y } = box.chart.scales;
    return {
      x: clamp(x.getValueForPixel(clientX - left)),
      y: clamp(y.getValueForPixel(clientY - top)),
    };
  }

  function useTool(place) {
    if (sketch.tool === ERASER) sketch.remove(sketch.nearest(place, 2 * REACH));
    else sketch.add(place);
  }

  function showCursor(isShown) {
    showsCursor = isShown;
    box.chart?.draw();
  }

  function onkeydown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) {
      const [dx, dy] = ARROWS[event.key].map((sign) => sign * STEP * (event.shiftKey ? 5 : 1));
      cursor = { x: clamp(cursor.x + dx), y: clamp(cursor.y + dy) };
      const near = sketch.nearest(cursor, REACH);
      announce(`${cursor.x}, ${cursor.y}${near ? `, class ${CLASS_NAMES[near.label]}` : ""}`);
    } else if (event.key === "Enter" || event.key === " ") useTool(cursor);
    else if (event.key === "Delete" || event.key === "Backspace") {
      sketch.remove(sketch.nearest(cursor, 2 * REACH));
    } else return;
    event.preventDefault();
    showCursor(true);
  }

  function onpointerdown(event) {
    const unit = (2 * EXTENT) / box.chart.chartArea.width;
    const reach = event.pointerType === "touch" ? Math.max(REACH, FINGER_PIXELS * unit) : REACH;
    held = sketch.tool === ERASER ? null : sketch.nearest(placeOf(event), reach);
    // A finger that only taps near a point places another.
    wasHolding = Boolean(held && sketch.nearest(placeOf(event), REACH));
    hasMoved = false;
    if (held) element.setPointerCapture(event.pointerId);
    showCursor(false);
  }

  function onpointermove(event) {
    if (!held) return;
    if (!hasMoved) sketch.mark();
    [wasHolding, hasMoved] = [true, true];
    sketch.move(held, placeOf(event));
  }

  const element = h(
    "div.board",
    {
      tabIndex: 0,
      role: "application",
      "aria-label": "Plane of points",
      "aria-describedby": "board-help",
      onkeydown,
      onpointerdown,
      onpointermove,
      onlostpointercapture: () => {
        held = null;
      },
      onclick: (event) => wasHolding || useTool(placeOf(event)),
      onfocus: () => showCursor(element.matches(":focus-visible")),
      onblur: () => showCursor(false),
    },
    box,
  );
  // A finger scrolls the page, unless it holds a point.
  element.addEventListener("touchmove", (event) => held && event.preventDefault(), {
    passive: false,
  });
  return { element, redraw: box.redraw };
}
