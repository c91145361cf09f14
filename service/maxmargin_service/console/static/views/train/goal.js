// What a model is for, in the terms of the target that is chosen.
import { h, refill } from "../../lib/dom.js";
import { field, select } from "../../parts/fields.js";

const share = (name, label) => ({ name, label, hint: "%", usual: 80, max: 100, divisor: 100 });
const cost = (name, label) => ({ name, label, usual: 1, divisor: 1 });

// `of` lists the kinds of target. `settings` takes the values of the `numbers`.
const GOALS = {
  usual: {
    text: "The best answers overall",
    of: ["two", "many", "quantity"],
    settings: () => ({}),
  },
  balanced_accuracy: { text: "Getting both classes right, however rare", of: ["two"] },
  f1: { text: "Finding one class, with few false alarms", of: ["two"] },
  min_recall: {
    text: "Finding at least a share of one class",
    of: ["two"],
    numbers: [share("min_recall", "Share to find")],
    settings: (goal) => ({ goal }),
  },
  min_precision: {
    text: "Alarms that are mostly right",
    of: ["two"],
    numbers: [share("min_precision", "Share of alarms that are right")],
    settings: (goal) => ({ goal }),
  },
  costs: {
    text: "The least cost of mistakes",
    of: ["two"],
    numbers: [
      cost("false_positive", "Cost of a false alarm"),
      cost("false_negative", "Cost of a miss"),
    ],
    settings: (costs) => ({ goal: { costs } }),
  },
  every_class: {
    text: "Getting every class right, however rare",
    of: ["many"],
    settings: () => ({ estimator: { class_weight: "balanced" } }),
  },
  log: {
    text: "Errors that are small in proportion",
    of: ["quantity"],
    settings: () => ({ target_transform: "log" }),
  },
};

function chosenIn({ goal, estimator, target_transform: transform }) {
  const named = transform ?? goal?.metric ?? Object.keys(goal ?? {}).find((name) => goal[name]);
  return named ?? (estimator?.class_weight === "balanced" ? "every_class" : "usual");
}

/** `about()` gives the target's `kinds`, and its `labels` once they are known. */
export function goalChooser(settings, about) {
  const element = h("div.fields");
  const given = { ...settings.goal, ...settings.goal?.costs };
  const chosen = { goal: chosenIn(settings), positive: settings.estimator?.positive_class ?? "" };
  // A metric that was asked for through the API is offered beside the usual ones.
  const goals = {
    [chosen.goal]: { text: `The best ${chosen.goal}`, of: GOALS.usual.of },
    ...GOALS,
  };
  if (chosen.goal === "every_class")
    goals.every_class = { ...GOALS.every_class, of: ["two", "many"] };
  const current = () =>
    goals[chosen.goal].of.some((kind) => about().kinds.includes(kind)) ? chosen.goal : "usual";
  const namesClass = () =>
    goals[current()].of.join() === "two" && current() !== "balanced_accuracy";
  const choose = (name) => (event) => {
    chosen[name] = event.target.value;
    render();
  };

  function numberField({ name, label, hint, usual, max, divisor }) {
    given[name] ??= usual / divisor;
    const oninput = ({ target }) => {
      given[name] = target.valueAsNumber / divisor;
    };
    const value = Number((given[name] * divisor).toPrecision(12));
    const limits = { required: true, step: "any", min: 1e-9, max };
    return field(label, h("input", { type: "number", ...limits, value, oninput }), hint);
  }

  function render() {
    const { kinds, labels = [String(chosen.positive)].filter(Boolean) } = about();
    const offered = Object.entries(goals)
      .filter(([, goal]) => goal.of.some((kind) => kinds.includes(kind)))
      .map(([name, { text }]) => [name, text]);
    const control = (name, choices, value) =>
      select(choices, { value, "data-key": name, oninput: choose(name) });
    const classes = [["", "The rarer one"], ...labels.map((label) => [label, label])];
    refill(
      element,
      offered.length > 0 && field("What matters", control("goal", offered, current())),
      namesClass() &&
        field("The class to find", control("positive", classes, String(chosen.positive))),
      (goals[current()].numbers ?? []).map(numberField),
    );
  }

  function read() {
    const { numbers = [], settings: make = () => ({ goal: { metric: current() } }) } =
      goals[current()];
    const own = make(Object.fromEntries(numbers.map(({ name }) => [name, given[name]])));
    const positive = namesClass() && chosen.positive !== "" && { positive_class: chosen.positive };
    return {
      goal: undefined,
      target_transform: undefined,
      ...own,
      estimator: { ...own.estimator, ...positive },
    };
  }

  function forgetClass() {
    chosen.positive = "";
    render();
  }

  render();
  return { element, read, render, forgetClass };
}
