/**
 * An element, as in `h("a.button", { href }, "Open")`. Strings only ever become text nodes.
 * Names with a dash are attributes or CSS variables, and the others are properties.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  fill(element, children);
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Replaces the children. Lists are flattened, and false, null and undefined are left out. */
export function fill(element, ...children) {
  const kept = children.flat(Infinity).filter((child) => child != null && child !== false);
  element.replaceChildren(...kept);
}

/** As `fill`, but the focus stays on the control that has the same `data-key`. */
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

let lastId = 0;

export function newId() {
  lastId += 1;
  return `id-${lastId}`;
}

/** Says it to a screen reader. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** The address of one of the console's pages. */
export function page(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}
