// What stands in for content that is empty, on its way, or could not be had.
import { fill, h, refill } from "../lib/dom.js";
import { pause } from "../lib/pacing.js";
import { inOwnWords } from "../lib/remedies.js";
import { failure, noticeOf } from "./notices.js";

const PATIENCE_MS = 250; // a quicker answer replaces the old content without a flash

export const emptyCard = (title, text) => h("section.card", empty(title, text));

export function empty(title, text, action) {
  return h("div.state", h("h2", title), h("p.muted", text), action);
}

/** Stands in for a page. It leads back to the section that the address is in, if there is one. */
export function missing(text) {
  const section = document.querySelector(".masthead nav [aria-current]");
  const { hash = "#/", text: name = "the start" } = section ?? {};
  const back = h("a.button", { href: hash }, `Go to ${name}`);
  return h("div.state", h("h1", "Not found"), h("p.muted", text), back);
}

function loading(text = "Loading…") {
  return h("div.state", { role: "status" }, h("span.spinner"), h("p.muted", text));
}

function unloaded(error, isPage, retry) {
  if (isPage && error.status === 404) return missing(error.notice.cause ?? error.message);
  const title = h(isPage ? "h1" : "h2", "This could not be loaded");
  return h(
    "div.state",
    title,
    h("p.muted", inOwnWords(noticeOf(error).detail)),
    h("button", { onclick: retry }, "Try again"),
  );
}

const latestLoads = new WeakMap();

/** Fills the element with what `build` resolves to, unless a later load has begun by then. */
export async function loadInto(
  element,
  build,
  signal,
  retry = () => loadInto(element, build, signal),
) {
  const turn = Symbol("load");
  latestLoads.set(element, turn);
  const isCurrent = () => latestLoads.get(element) === turn && !signal.aborted;
  const isPage = element.matches("main");
  const waiting = () => refill(element, isPage && h("h1.unseen", "Loading"), loading());
  const timer = setTimeout(() => isCurrent() && waiting(), PATIENCE_MS);
  try {
    const content = await build();
    if (isCurrent()) refill(element, content);
  } catch (error) {
    if (!isCurrent()) return;
    refill(element, h("div", { role: "alert" }, unloaded(error, isPage, retry)));
  } finally {
    clearTimeout(timer);
  }
}

/** A part of a page that loads, or fails, by itself. The page waits only a moment for it. */
export async function loadingPart(build, signal) {
  const element = h("div.stack", loading());
  await Promise.race([loadInto(element, build, signal), pause(PATIENCE_MS / 2)]);
  return element;
}

/**
 * Calls `update` every so often while the page is in view, until it resolves to false or the
 * service refuses it. A failure shows in `outlet` for as long as it lasts.
 */
export async function watch(update, milliseconds, outlet, signal) {
  let goesOn = true;
  while (goesOn) {
    await pause(milliseconds);
    if (signal.aborted) return;
    if (document.hidden) continue;
    try {
      goesOn = (await update()) !== false;
      fill(outlet);
    } catch (error) {
      if (outlet.textContent !== error.message) fill(outlet, failure(noticeOf(error)));
      goesOn = error.mayPass;
    }
  }
}
