import { h } from "./dom.js";

const STORAGE_NAME = "maxmargin.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const resolved = new Map();

/** Follows the system until the button is pressed, and tells the charts of each change. */
export function setUpTheme(button) {
  const system = () => (systemIsDark.matches ? "dark" : "light");
  const current = () => localStorage.getItem(STORAGE_NAME) ?? system();
  const apply = () => {
    document.documentElement.style.colorScheme = current();
    button.ariaPressed = String(current() === "dark");
    resolved.clear();
    dispatchEvent(new Event("themechange"));
  };
  button.addEventListener("click", () => {
    const next = current() === "dark" ? "light" : "dark";
    if (next === system()) localStorage.removeItem(STORAGE_NAME);
    else localStorage.setItem(STORAGE_NAME, next);
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}

/** Gives one of the style sheet's colours, as a canvas needs it. */
export function colour(name, opacity = 1) {
  if (!resolved.has(name)) {
    const probe = document.body.appendChild(h("span"));
    probe.style.color = `var(--${name})`;
    resolved.set(name, getComputedStyle(probe).color.match(/\d+/g).slice(0, 3).join(", "));
    probe.remove();
  }
  return `rgba(${resolved.get(name)}, ${opacity})`;
}
