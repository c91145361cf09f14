// Warnings and errors, with a button for each remedy that the page can carry out.
import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { remedyFor } from "../lib/remedies.js";

/**
 * `can` may have `retrain(change)` and `reread(reading)`, and then `suffix` for the former's
 * buttons, as in "and retrain".
 */
function notice(tone, given, can = {}) {
  const { text, actions } = remedyFor(given);
  const outlet = h("div");
  const button = ({ text: label, change, reading }) => {
    const [carryOut, suffix] = change ? [can.retrain, can.suffix] : [can.reread];
    const onclick = attempt(outlet, () => carryOut(change ?? reading));
    return carryOut && h("button", { type: "button", onclick }, [label, suffix].join(" ").trim());
  };
  const buttons = actions.map(button).filter(Boolean);
  const content = h("div.stack", h("p", text), buttons.length > 0 && h("div.row", buttons), outlet);
  return h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : null }, content);
}

/** Takes a text, or the service's notice. */
export function failure(given, can) {
  return notice("bad", typeof given === "string" ? { detail: given } : given, can);
}

export function warnings(notices, can) {
  return notices.map((given) => notice("warn", given, can));
}

/** Gives what to tell the user. A fault of the console's own also goes to the browser's log. */
export function noticeOf(error) {
  if (!(error instanceof Problem) && error.name !== "AbortError") reportError(error);
  return error.notice ?? { detail: error.message };
}

/** An event handler that runs `action` once at a time, and shows a failure in `outlet`. */
export function attempt(outlet, action, can) {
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
      fill(outlet, failure(noticeOf(error), can));
      outlet.scrollIntoView({ block: "nearest" });
    } finally {
      isBusy = false;
      control.ariaBusy = null;
    }
  };
}
