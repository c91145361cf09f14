// What stands in for content that is empty, on its way, or could not be had.
import { Problem } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";

const PATIENCE_MS = 250; // a quicker answer replaces the old content without a flash

export function empty(title, text, action) {
  return h("div.state", h("h2", title), h("p.muted", text), action);
}

export function loading(text = "Loading…") {
  return h("div.state", { role: "status" }, h("span.spinner"), h("p.muted", text));
}

export function failure(detail) {
  return h("p.notice.bad", { role: "alert" }, detail);
}

export function warnings(notices) {
  return notices.map((notice) => h("p.notice.warn", notice.detail));
}

/** What to tell the user. A fault of the console's own also goes to the browser's log. */
export function reasonOf(error) {
  if (!(error instanceof Problem)) reportError(error);
  return error.message;
}

const latestLoads = new WeakMap();

/** Fills the element with what `build` resolves to, unless a later load has begun by then. */
export async function loadInto(element, build, signal) {
  const turn = Symbol("load");
  latestLoads.set(element, turn);
  const isCurrent = () => latestLoads.get(element) === turn && !signal.aborted;
  const timer = setTimeout(() => isCurrent() && fill(element, loading()), PATIENCE_MS);
  try {
    const content = await build();
    if (isCurrent()) refill(element, content);
  } catch (error) {
    if (!isCurrent()) return;
    const retry = h("button", { onclick: () => loadInto(element, build, signal) }, "Try again");
    const state = empty("This could not be loaded", reasonOf(error), retry);
    fill(element, h("div", { role: "alert" }, state));
  } finally {
    clearTimeout(timer);
  }
}

/** An event handler that runs `action` once at a time, and shows a failure in `outlet`. */
export function attempt(outlet, action) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    const control = event.submitter ?? event.currentTarget;
    isBusy = true;
    control.ariaBusy = "true";
    fill(outlet);
    try {
      await action(event);
    } catch (error) {
      fill(outlet, failure(reasonOf(error)));
    } finally {
      isBusy = false;
      control.ariaBusy = null;
    }
  };
}
