/**
 * Makes an element, as in `h("a.button", { href }, "Open")`. Strings only ever become text nodes.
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

const byKey = (element, key) => element.querySelector(`[data-key="${CSS.escape(key)}"]`);

/**
 * Works as `fill`, but a table stays scrolled, and the focus stays on the control that has the same
 * `data-key`. If there is none, the element holds the focus until a later `refill` brings one.
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  if (focused && focused !== element) element.focusedKey = focused.dataset.key;
  const scroller = element.querySelector(".scroller");
  const scrolled = scroller?.scrollLeft;
  fill(element, children);
  if (scrolled) byKey(element, scroller.dataset.key)?.scrollTo(scrolled, 0);
  if (!focused) return;
  const same = byKey(element, element.focusedKey);
  if (!same) element.tabIndex = -1;
  (same ?? element).focus({ preventScroll: true });
}

let lastId = 0;

export function newId() {
  lastId += 1;
  return `id-${lastId}`;
}

/** Has a screen reader say the text. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** Gives the address of one of the console's pages. */
export function page(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}
