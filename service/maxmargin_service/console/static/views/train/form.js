// The form of a training. It sends what it shows, and nothing else.
import { Problem } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { saveDraft, startJob, trainingRequest } from "../../lib/drafts.js";
import { cell, counted } from "../../lib/format.js";
import { FIELDS, METHODS, TASK_NAMES } from "../../lib/methods.js";
import { howRead } from "../../lib/reading.js";
import { curlFold } from "../../parts/curl.js";
import { estimatorForm } from "../../parts/estimator-form.js";
import { checkbox, field, segments } from "../../parts/fields.js";
import { card, foldOf } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { columnChooser } from "./columns.js";
import { goalChooser } from "./goal.js";
import { nameChooser } from "./name.js";
import { procedureFold } from "./procedure.js";
import { kindsOfTarget, targetControl, twoClassesOf } from "./target.js";

const EFFORTS = [
  ["quick", "Quick"],
  ["best", "Best"],
];
const EFFORT_NOTE =
  "Quick trains the default model, unless you choose settings. Best tries many models and keeps the winner, in up to five minutes unless you set a time limit.";
const WITH_CONTROLS = [
  ...["target", "features", "ignore", "types", "text", "goal", "target_transform"],
  ...["estimator", "search", "validation", "scale", "time_limit_s"],
];

const without = (map, isLeftOut) =>
  Object.fromEntries(
    Object.entries(map).filter(([name, value]) => value != null && !isLeftOut(name)),
  );

/** Settings from the API that the form has no control for are listed, and can be dropped. */
function furtherSettings(settings) {
  const { estimator = {} } = settings;
  const isOfGoal = (name) =>
    name === "positive_class" || (name === "class_weight" && estimator[name] === "balanced");
  const own = without(settings, (name) => WITH_CONTROLS.includes(name) || name === "like");
  const fields = without(
    estimator ?? {},
    (name) => name in FIELDS || name === "type" || isOfGoal(name),
  );
  const texts = Object.entries({ ...own, ...fields }).map(
    ([name, value]) => `${name.replaceAll("_", " ")}: ${cell(value)}`,
  );
  const box = checkbox(`Keep these settings too: ${texts.join(", ")}`, { checked: true });
  return {
    element: texts.length > 0 && box,
    read: () => (box.firstChild.checked ? { ...own, estimator: fields } : { estimator: {} }),
  };
}

/** `can` is what the buttons of notices may do. */
export function setupForm(dataset, { name: givenName, settings = {} }, can, signal) {
  const target = dataset.columns && targetControl(dataset.columns, settings.target);
  const procedure = procedureFold(dataset.columns, settings);
  const partOf = (name) =>
    ([target.read()].flat().includes(name) && "to predict") ||
    (procedure.read().validation?.group === name && "to group by");
  const columns = target && columnChooser(dataset, settings, partOf);
  const initial = without(settings.estimator ?? {}, (name) => !(name in FIELDS || name === "type"));
  const tasks = Object.keys(TASK_NAMES);
  const estimator = estimatorForm({ initial, tasks, isOptional: true, onChange: onTask });
  const task = () => METHODS[estimator.read().type]?.task;
  let labels;
  const goal = goalChooser(settings, () => {
    const column = dataset.columns?.find(({ name }) => name === target.read());
    const kinds =
      target && !column ? [] : kindsOfTarget(column, columns?.kindOf(column.name), task());
    return { kinds, labels };
  });
  const [name, further] = [nameChooser(dataset, givenName, signal), furtherSettings(settings)];
  let effort = (settings.search?.strategy ?? settings.search) === "best" ? "best" : "quick";
  const ownSearch = effort === "quick" && settings.search !== "none" && settings.search; // such as a grid
  const tune = checkbox("Search for the best values of the numbers left blank", {
    checked: Boolean(ownSearch),
  });
  const onEffort = (chosen) => {
    [effort, tune.hidden] = [chosen, chosen === "best"];
  };

  function onTask() {
    if (target) target.control.required = task() !== "novelty";
    goal.render();
  }

  async function listClasses() {
    const asked = target?.read();
    const found = await twoClassesOf(dataset, asked, signal).catch(() => undefined);
    if (asked !== target?.read()) return;
    labels = found;
    goal.render();
  }

  function onTarget() {
    // A method that only says what kind the last target was would refuse the next one.
    const { type, ...more } = estimator.read();
    if (["svc", "svr"].includes(type) && !Object.keys(more).length) estimator.forgetMethod();
    labels = undefined;
    goal.forgetClass();
    columns.render();
    listClasses();
  }

  function draft() {
    const [aims, kept] = [goal.read(), further.read()];
    const fields = { ...kept.estimator, ...estimator.read(), ...aims.estimator };
    const tuning = tune.firstChild.checked ? ownSearch || "auto" : undefined;
    const all = {
      ...kept,
      ...aims,
      ...columns?.read(),
      ...procedure.read(),
      target: target?.read() || undefined,
      estimator: Object.keys(fields).length ? fields : undefined,
      search: effort === "best" ? effort : tuning,
    };
    return { name: name.read(), settings: all };
  }

  const [curl, outlet] = [curlFold(() => trainingRequest(dataset.id, draft())), h("div")];
  const save = () => {
    saveDraft(dataset.id, draft());
    curl.refresh();
  };
  const start = () => {
    save();
    if (columns?.nUsed() === 0) throw new Problem("Tick at least one column to learn from.");
    return startJob(trainingRequest(dataset.id, draft()), signal);
  };
  target?.control.addEventListener("input", onTarget);
  procedure.element.addEventListener("input", () => columns?.render());
  onTask();
  onEffort(effort);
  listClasses();
  const hasMethod = Object.keys(initial).length > 0 || Boolean(ownSearch);
  const other = h("button", { type: "button", onclick: () => can.reread() }, "Read it another way");
  const matrix = `A matrix of ${counted(dataset.n_columns, "feature")}, with ${dataset.has_labels ? "its own" : "no"} labels.`;
  const element = h(
    "form.stack",
    { onsubmit: attempt(outlet, start, can), oninput: save, onchange: save },
    card(
      "What to learn",
      null,
      target && h("div.fields", field("Column to predict", target.control)),
      goal.element,
      h("div.row", segments("Effort", EFFORTS, effort, onEffort), h("p.hint", EFFORT_NOTE)),
      name.element,
    ),
    card(
      "Columns",
      `${howRead(dataset)}. ${columns ? "The model learns from those that are ticked." : matrix}`,
      columns?.element,
      h("div.row", other),
    ),
    h(
      "section.card.stack",
      foldOf(hasMethod, "Method and solver settings", estimator.element, tune),
      procedure.element,
      further.element,
      curl.element,
      outlet,
      h("div.row", h("button.primary", "Start training")),
    ),
  );
  return { element, draft };
}
