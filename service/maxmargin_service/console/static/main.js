import { announce, h } from "./lib/dom.js";
import { setUpKeyButton } from "./lib/key.js";
import { setUpTheme } from "./lib/theme.js";
import { loadInto } from "./parts/states.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { modelView } from "./views/model/model.js";
import { modelsView } from "./views/models.js";
import { playgroundView } from "./views/playground/playground.js";
import { setupView } from "./views/train/setup.js";
import { uploadView } from "./views/train/upload.js";

// A view takes a signal, which aborts when the user leaves, and the rest of the address.
const SECTIONS = new Map([
  ["playground", { index: playgroundView }],
  ["train", { index: uploadView, item: setupView }],
  ["jobs", { index: jobsView, item: jobView }],
  ["models", { index: modelsView, item: modelView }],
]);

const main = document.querySelector("main");
let visit = new AbortController();

function missingView() {
  return h("div.state", h("h1", "There is no such page"), h("a", { href: "#/" }, "Start again"));
}

async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [section = "playground", ...rest] = location.hash.split("/").slice(1).filter(Boolean);
  const view = SECTIONS.get(section)?.[rest.length ? "item" : "index"] ?? missingView;
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  await loadInto(main, () => view(signal, ...rest.map(decodeURIComponent)), signal);
  const title = main.querySelector("h1")?.textContent;
  document.title = title ? `${title} · Maxmargin` : "Maxmargin";
}

addEventListener("hashchange", async () => {
  await show();
  (main.querySelector(".tabs [aria-current]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  announce(document.title);
});
document.getElementById("skip").addEventListener("click", () => main.focus());
setUpTheme(document.getElementById("theme"));
setUpKeyButton();
// A canvas does not redraw when its font arrives.
await document.fonts.load("1em Inter", "aγ").catch(() => {});
show();
