// What the console keeps for as long as the tab is open.
const PREFIX = "maxmargin.";

export const recall = (name) => JSON.parse(sessionStorage.getItem(PREFIX + name));

/** A value of null forgets the name. */
export function remember(name, value) {
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(PREFIX + name); // there is no room, and an older value would mislead
  }
}
