import { get, route } from "../../lib/api.js";
import { announce, fill, h, page } from "../../lib/dom.js";
import {
  draftFor,
  keepForNextFile,
  saveDraft,
  startJob,
  trainingRequest,
} from "../../lib/drafts.js";
import { cell, counted } from "../../lib/format.js";
import { FIELDS, METHODS, TASK_NAMES } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { estimatorForm } from "../../parts/estimator-form.js";
import { checkbox, field, segments, select } from "../../parts/fields.js";
import { card, fold, heading } from "../../parts/layout.js";
import { attempt, warnings } from "../../parts/notices.js";
import { columnChooser } from "./columns.js";
import { goalChooser } from "./goal.js";
import { nameChooser } from "./name.js";
import { procedureFold } from "./procedure.js";
import { rereadFile } from "./upload.js";

const EFFORTS = [
  ["quick", "Quick"],
  ["best", "Best"],
];
const EFFORT_NOTE =
  "Quick trains the default model, unless you choose settings. Best tries many models and keeps the winner, in up to five minutes unless you set a time limit.";
const MAX_CLASSES_AS_NUMBERS = 20; // a column of so few numbers may hold classes, or a quantity

function howRead({ format, encoding, delimiter, decimal, sheet, header, index_base: base }) {
  const facts = [
    `Read as ${format}`,
    sheet && `sheet ${sheet}`,
    encoding,
    delimiter && `delimiter ${JSON.stringify(delimiter)}`,
    decimal === "," && "decimal commas",
    header === false && "no header",
    base != null && `indices from ${base}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

function targetControl(columns, given) {
  const names = columns.map(({ name }) => name);
  const usual = names.find((name) => /^(target|label|class|y)$/i.test(name)) ?? "";
  const several = Array.isArray(given) ? [[given.join(", "), given.join(", ")]] : [];
  const choices = [["", "Choose a column…"], ...several, ...names.map((name) => [name, name])];
  const value = several[0]?.[0] ?? (names.includes(given) ? given : usual);
  const control = select(choices, { required: true, value });
  return {
    control,
    read: () => (several.length && control.selectedIndex === 1 ? given : control.value),
  };
}

/** Says which goals could suit a target: those of two classes, of many, or of a quantity. */
function kindsOfTarget(column, kind, task) {
  if (task === "novelty") return [];
  if (task === "regression") return ["quantity"];
  if (!column) return ["two", "many"];
  if (column.n_distinct === 2) return ["two"];
  if (kind === "duration" && !task) return ["quantity"];
  if (kind !== "numeric" || task) return ["many"];
  return column.n_distinct > MAX_CLASSES_AS_NUMBERS ? ["quantity"] : ["many", "quantity"];
}

/** `can` is what the buttons of notices may do. */
function setupForm(dataset, { name: givenName, settings = {} }, can, signal) {
  const target = dataset.columns && targetControl(dataset.columns, settings.target);
  const columns = target && columnChooser(dataset, settings, target.read);
  const { positive_class: _, ...initial } = settings.estimator ?? {};
  const tasks = Object.keys(TASK_NAMES);
  const estimator = estimatorForm({ initial, tasks, isOptional: true, onChange: onTask });
  const task = () => METHODS[estimator.read().type]?.task;
  const goal = goalChooser(settings, () => {
    const column = dataset.columns?.find(({ name }) => name === target.read());
    const kinds =
      target && !column ? [] : kindsOfTarget(column, columns?.kindOf(column.name), task());
    const labels = column ? dataset.preview.flatMap((row) => row[column.name] ?? []) : [];
    return { kinds, labels: [...new Set(labels.map(cell))] };
  });
  const name = nameChooser(dataset, givenName, signal);
  const procedure = procedureFold(dataset.columns, settings);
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

  function draft() {
    const aims = goal.read();
    // Fields that the form lacks stay, unless they were for another method.
    const kept = Object.entries(initial).filter(
      ([field]) => !(field in FIELDS || field === "type") && estimator.read().type === initial.type,
    );
    const fields = { ...Object.fromEntries(kept), ...estimator.read(), ...aims.estimator };
    const tuning = tune.firstChild.checked ? ownSearch || "auto" : undefined;
    const all = {
      ...settings,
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
    return startJob(trainingRequest(dataset.id, draft()), signal);
  };
  target?.control.addEventListener("input", () => {
    columns.render();
    goal.render();
  });
  onTask();
  onEffort(effort);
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
      fold("Method and solver settings", estimator.element, tune),
      procedure.element,
      curl.element,
      outlet,
      h("div.row", h("button.primary", "Start training")),
    ),
  );
  return { element, draft };
}

export async function setupView(signal, id) {
  const dataset = await get(route`datasets/${id}`, {}, signal);
  const holder = h("div");
  let form = null;
  const show = (draft) => {
    form = setupForm(dataset, draft, can, signal);
    fill(holder, form.element);
  };
  const carryOver = () => keepForNextFile(draftFor(id));
  const can = {
    retrain: (change) => {
      const { name, settings } = form.draft();
      saveDraft(id, { name, settings: change(settings) });
      show(draftFor(id));
      holder.querySelector("button.primary").focus();
      announce("The settings are changed.");
    },
    reread: (changes) => {
      carryOver();
      rereadFile(id, changes);
    },
  };
  show(draftFor(id) ?? {});
  const size = `${counted(dataset.n_rows, "row")} · ${counted(dataset.n_columns, "column")}`;
  const another = h("a.button", { href: page("train"), onclick: carryOver }, "Use another file");
  return h(
    "div.stack",
    heading(dataset.name || "Data set", size, another),
    warnings(dataset.warnings, can),
    holder,
  );
}
