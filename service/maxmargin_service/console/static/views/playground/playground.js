import { announce, fill, h } from "../../lib/dom.js";
import { recall, remember } from "../../lib/memory.js";
import { checkbox, segments, select } from "../../parts/fields.js";
import { heading } from "../../parts/layout.js";
import { panel } from "./panel.js";
import { PRESETS } from "./presets.js";
import { CLASS_NAMES, ERASER, Sketch } from "./sketch.js";

const FIRST_PRESET = "moons";
const RIVALS = { classification: ["svc", "perceptron"], regression: ["svr", "rvr"] };

let kept = null; // the sketch, with what can be undone, outlasts a visit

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
    [
      " choose the class. ",
      keys("Ctrl", "Z"),
      " undoes. Points and methods stay until you close this tab.",
    ],
  );
}

export function playgroundView(signal) {
  kept ??= new Sketch(FIRST_PRESET);
  const sketch = kept;
  let isRegression = null; // what the panels were built for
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
      panels.append(panel(title, sketch, type, life.signal));
    }
  }

  function follow() {
    presets.value = sketch.preset;
    undo.ariaDisabled = String(!sketch.canUndo);
    if (isRegression === sketch.isRegression) return;
    const count = recall("comparing") ? 2 : 1;
    isRegression = sketch.isRegression;
    showPanels(0);
    fill(toolbox, tools(sketch));
    showPanels(count);
  }

  function undoByKey(event) {
    if (event.key !== "z" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    sketch.undo();
  }

  const names = Object.entries(PRESETS).map(([preset, { name }]) => [preset, name]);
  const presets = select(names, {
    "aria-label": "Preset",
    onchange: () => sketch.load(presets.value),
  });
  presets.append(h("option", { value: "", hidden: true }, "Your own points"));
  const undo = h("button", { onclick: () => sketch.undo() }, "Undo");
  const onchange = ({ target }) => {
    remember("comparing", target.checked);
    showPanels(target.checked ? 2 : 1);
    if (target.checked)
      panels.lastChild.querySelector(".stage").scrollIntoView({ block: "nearest" });
  };
  sketch.addEventListener("change", follow, { signal });
  addEventListener("keydown", undoByKey, { signal });
  signal.addEventListener("abort", () => showPanels(0));
  follow();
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
      undo,
      h("button", { onclick: () => sketch.replace([]) }, "Clear"),
      checkbox("Compare two methods", { checked: recall("comparing"), onchange }),
    ),
    panels,
    help(),
  );
}
