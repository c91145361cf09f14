import { h } from "../lib/dom.js";
import { AUTOMATIC, applies, choicesOf, FIELDS, METHODS, TASK_NAMES } from "../lib/methods.js";
import { checkbox, field, options, select, slider } from "./fields.js";

/**
 * The controls for a request's `estimator`, showing only the fields that apply.
 * With `sliders` every number has a value, which `suited(values)` may give; without, one that is
 * left blank has the default. With `isOptional`, the service may pick the method.
 */
export function estimatorForm(setup) {
  const { initial = {}, tasks, sliders, isOptional, onChange } = setup;
  const { offers = () => true, suited = () => ({}) } = setup;
  const given = { ...initial };
  const element = h("div.fields");
  let shown = new Map();

  /** The fields that apply, each with its value and the choices that can work with the others. */
  function applicable() {
    const offered = (METHODS[given.type] ?? AUTOMATIC).fields.filter(offers);
    const [usual, chosen, found] = [suited(given), { type: given.type }, []];
    // Which fields apply depends on those before them, and C on the hard margin.
    const order = offered.toSorted((a, b) => (a === "C") - (b === "C"));
    for (const name of order) {
      if (!applies(name, chosen, isOptional)) continue;
      const choices = choicesOf(name, chosen);
      const value = given[name] ?? usual[name] ?? FIELDS[name].preset?.(chosen);
      chosen[name] = choices && !Object.hasOwn(choices, value) ? undefined : value;
      found.push({ name, value: chosen[name], choices });
    }
    return found.sort((a, b) => offered.indexOf(a.name) - offered.indexOf(b.name));
  }

  function set(name, value) {
    given[name] = value;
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
    const automatic = isOptional && options({ "": AUTOMATIC.name });
    const properties = { "data-key": "type", value: given.type ?? "", onchange };
    return field("Method", h("select", properties, automatic, tasks.map(group)));
  }

  function control({ name, value, choices }) {
    const { label, hint, usual, stops, takesAuto } = FIELDS[name];
    const on = (read) => ({ "data-key": name, oninput: ({ target }) => set(name, read(target)) });
    if (choices) {
      // Any choice, even the usual one, takes the place of the default model.
      const [all, unset] = isOptional ? [{ "": "Default", ...choices }, ""] : [choices, usual];
      return field(
        label,
        select(all, { value: value ?? unset ?? "", ...on((it) => it.value || undefined) }),
      );
    }
    if (!stops)
      return checkbox(label, {
        checked: Boolean(value),
        ...on((it) => it.checked || undefined),
      });
    if (sliders) return slider(FIELDS[name], value ?? usual, (chosen) => set(name, chosen));
    const read = ({ value: text }) =>
      text === "" ? undefined : text === "auto" ? text : Number(text);
    const kind = takesAuto ? { pattern: "auto|[0-9]+" } : { type: "number", step: "any" };
    const properties = { ...kind, placeholder: usual, value };
    return field(label, h("input", { ...properties, ...on(read) }), hint);
  }

  /** Keeps each control that still applies in its place, since moving one would end a drag. */
  function render() {
    const makers = [
      ["type", methodControl],
      ...applicable().map((one) => [
        JSON.stringify([one.name, one.choices, sliders && suited(given)[one.name]]),
        () => control(one),
      ]),
    ];
    const controls = new Map(makers.map(([key, make]) => [key, shown.get(key) ?? make()]));
    for (const [key, old] of shown) if (!controls.has(key)) old.remove();
    [...controls.values()].forEach((own, at) => {
      if (element.children[at] !== own) element.insertBefore(own, element.children[at] ?? null);
    });
    shown = controls;
  }

  function forgetMethod() {
    delete given.type;
    shown.get("type").querySelector("select").value = "";
    render();
  }

  function read() {
    const entries = [["type", given.type], ...applicable().map(({ name, value }) => [name, value])];
    return Object.fromEntries(entries.filter(([, value]) => value != null));
  }

  render();
  return { element, read, render, forgetMethod, given };
}
