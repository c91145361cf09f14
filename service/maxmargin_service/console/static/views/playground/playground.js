import { announce, fill, h } from "../../lib/dom.js";
import { checkbox, segments, select } from "../../parts/fields.js";
import { heading } from "../../parts/layout.js";
import { panel } from "./panel.js";
import { PRESETS } from "./presets.js";
import { CLASS_NAMES, ERASER, Sketch } from "./sketch.js";

const FIRST_PRESET = "moons";
const NUMBERS = { gamma: 0.5, C: 3, epsilon: 0.35, nu: 0.2 };
const RIVALS = { classification: ["svc", "perceptron"], regression: ["svr", "rvr"] };

function tools(sketch) {
  const names = sketch.isRegression ? ["Point"] : CLASS_NAMES;
  const entries = names.map((name, label) => [label, [h(`span.shape.series-${label}`), name]]);
  return segments("What a click places", [...entries, [ERASER, "Erase"]], sketch.tool, (tool) => {
    sketch.tool = tool;
  });
}

function help() {
  const keys = (...names) => names.map((name) => h("kbd", name));
  return h(
    "p.muted.help",
    { id: "board-help" },
    ["On the plane, ", keys("←", "↑", "↓", "→"), " move the cursor, ", keys("Enter")],
    [" places a point, ", keys("Delete"), " removes one, and ", keys("1"), " to ", keys("4")],
    " choose the class. Nothing here is stored.",
  );
}

export function playgroundView(signal) {
  const sketch = new Sketch();
  const toolbox = h("div");
  const panels = h("div.panels", { onkeydown: chooseClass });
  const open = []; // the AbortController of each panel

  function chooseClass({ key, target }) {
    const at = Number(key) - 1;
    if (target.role !== "application" || sketch.isRegression || !CLASS_NAMES[at]) return;
    toolbox.querySelectorAll("input")[at].click();
    announce(`Class ${CLASS_NAMES[at]}`);
  }

  function showPanels(count) {
    while (open.length > count) {
      open.pop().abort();
      panels.lastChild.remove();
    }
    while (open.length < count) {
      const [at, life] = [open.length, new AbortController()];
      const type = RIVALS[sketch.isRegression ? "regression" : "classification"][at];
      const title = at ? "Second method" : "First method";
      open.push(life);
      panels.append(panel(title, sketch, { type, ...NUMBERS }, life.signal));
    }
  }

  function load(preset) {
    const count = open.length || 1;
    if (Boolean(PRESETS[preset].isRegression) !== sketch.isRegression) showPanels(0);
    sketch.load(preset);
    fill(toolbox, tools(sketch));
    showPanels(count);
  }

  const names = Object.entries(PRESETS).map(([preset, { name }]) => [preset, name]);
  const presets = select(names, { "aria-label": "Preset", onchange: () => load(presets.value) });
  presets.append(h("option", { value: "", hidden: true }, "Your own points"));
  sketch.addEventListener("change", () => {
    presets.value = sketch.preset;
  });
  const onchange = ({ target }) => showPanels(target.checked ? 2 : 1);
  signal.addEventListener("abort", () => showPanels(0));
  load(FIRST_PRESET);
  return h(
    "div.stack",
    heading(
      "Playground",
      "Click to place points, drag to move them, and watch the real solvers refit.",
    ),
    h(
      "div.row.toolbar",
      presets,
      toolbox,
      h("button", { onclick: () => sketch.replace([]) }, "Clear"),
      checkbox("Compare two methods", { onchange }),
    ),
    panels,
    help(),
  );
}
