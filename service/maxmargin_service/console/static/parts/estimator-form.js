import { h, refill } from "../lib/dom.js";
import { AUTOMATIC, applies, FIELDS, METHODS, TASK_NAMES } from "../lib/methods.js";
import { checkbox, field, options, select, slider } from "./fields.js";

/**
 * The controls for a request's `estimator`, showing only the fields that apply.
 * With `sliders` every number has a value; without, one that is left blank has the default.
 */
export function estimatorForm({ initial = {}, tasks, sliders, offers = () => true, onChange }) {
  const presets = Object.entries(FIELDS).map(([name, { preset }]) => [name, preset]);
  const values = { ...Object.fromEntries(presets), ...initial };
  const element = h("div.fields");
  let shown = null;

  function applicable() {
    const { fields } = METHODS[values.type] ?? AUTOMATIC;
    const offered = fields.filter(offers);
    const chosen = Object.fromEntries(offered.map((name) => [name, values[name]]));
    return offered.filter((name) => applies(name, chosen));
  }

  function set(name, value) {
    values[name] = value;
    render();
    onChange();
  }

  function methodControl() {
    const group = (task) => {
      const methods = Object.entries(METHODS).filter(([, method]) => method.task === task);
      return h(
        "optgroup",
        { label: TASK_NAMES[task] },
        options(methods.map(([type, { name }]) => [type, name])),
      );
    };
    const onchange = (event) => set("type", event.target.value || undefined);
    const automatic = !initial.type && options({ "": AUTOMATIC.name });
    const properties = { "data-key": "type", value: values.type ?? "", onchange };
    return field("Method", h("select", properties, automatic, tasks.map(group)));
  }

  function control(name) {
    const { label, hint, usual, choices, stops, ticked = true } = FIELDS[name];
    const value = values[name];
    const on = (read) => ({ "data-key": name, oninput: ({ target }) => set(name, read(target)) });
    if (choices) {
      return field(label, select(choices, { value: value ?? usual, ...on((it) => it.value) }));
    }
    if (!stops)
      return checkbox(label, {
        checked: Boolean(value),
        ...on((it) => (it.checked ? ticked : undefined)),
      });
    if (sliders) return slider(FIELDS[name], value ?? usual, (chosen) => set(name, chosen));
    const read = (input) => (input.value === "" ? undefined : input.valueAsNumber);
    const properties = { type: "number", step: "any", min: 0, placeholder: usual, value };
    return field(label, h("input", { ...properties, ...on(read) }), hint);
  }

  /** Only when other fields apply, so that a control in use is left alone. */
  function render() {
    const names = applicable();
    if (names.join() === shown) return;
    shown = names.join();
    refill(element, methodControl(), names.map(control));
  }

  function read() {
    const given = ["type", ...applicable()].filter((name) => values[name] !== undefined);
    return Object.fromEntries(given.map((name) => [name, values[name]]));
  }

  render();
  return { element, read, render };
}
