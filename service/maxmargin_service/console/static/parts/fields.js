import { h, newId } from "../lib/dom.js";

export function field(label, control, hint) {
  control.id ||= newId();
  const note = hint && h("span.hint", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("div", h("label", { htmlFor: control.id }, label), note), control);
}

/** `choices` is an object of texts by value, or a list of [value, text]. */
export function options(choices) {
  const entries = Array.isArray(choices) ? choices : Object.entries(choices);
  return entries.map(([value, text]) => h("option", { value }, text));
}

export function select(choices, properties = {}) {
  return h("select", properties, options(choices));
}

export function checkbox(label, properties) {
  return h("label.check", h("input", { type: "checkbox", ...properties }), label);
}

/** Radio buttons in a strip. Takes [value, content] for each. */
export function segments(label, entries, chosen, onChoose) {
  const name = newId();
  const segment = ([value, content]) => {
    const onchange = () => onChoose(value);
    return h(
      "label",
      h("input", { type: "radio", name, checked: value === chosen, onchange }),
      content,
    );
  };
  return h("div.segments", { role: "radiogroup", "aria-label": label }, entries.map(segment));
}

/** A slider over a list of values, with the chosen one shown beside its label. */
export function slider({ label, hint, stops }, value, onSlide) {
  const shown = h("span.reading");
  const input = h("input", { type: "range", max: stops.length - 1, value: stops.indexOf(value) });
  const show = () => {
    shown.textContent = input.ariaValueText = String(stops[input.value]);
  };
  input.oninput = () => {
    show();
    onSlide(stops[input.value]);
  };
  show();
  const element = field(label, input, hint);
  element.firstChild.append(shown);
  return element;
}
