import { announce } from "./lib/dom.js";
import { setUpKeyButton } from "./lib/key.js";
import { setUpTheme } from "./lib/theme.js";
import { loadInto, missing } from "./parts/states.js";
import { jobView } from "./views/job/job.js";
import { jobsView } from "./views/jobs.js";
import { keysView } from "./views/keys.js";
import { modelView } from "./views/model/model.js";
import { hasModels, modelsView } from "./views/models.js";
import { playgroundView } from "./views/playground/playground.js";
import { setupView } from "./views/train/setup.js";
import { uploadView } from "./views/train/upload.js";

// A view takes a signal, which aborts when the user leaves, and the rest of the address.
const SECTIONS = new Map([
  ["playground", { index: playgroundView }],
  ["train", { index: uploadView, item: setupView }],
  ["jobs", { index: jobsView, item: jobView }],
  ["keys", { index: keysView }],
  ["models", { index: modelsView, item: modelView }],
]);

const main = document.querySelector("main");
let visit = new AbortController();

const missingView = () => missing("The console has no such page.");

const frontSection = async (signal) => ((await hasModels(signal)) ? "models" : "train");

function addressParts() {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [null]; // a stray % leads nowhere
  }
}

/** Resolves to whether the user is still there. */
async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const [asked, ...rest] = addressParts();
  const build = async () => {
    const section = asked === undefined ? await frontSection(signal) : asked;
    for (const link of document.querySelectorAll(".masthead nav a")) {
      link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    }
    const view = SECTIONS.get(section)?.[rest.length ? "item" : "index"] ?? missingView;
    return view(signal, ...rest);
  };
  await loadInto(main, build, signal, arrive);
  if (signal.aborted) return false;
  document.title = `${main.querySelector("h1").textContent} · Maxmargin`;
  return true;
}

async function arrive() {
  if (!(await show())) return;
  (main.querySelector(".tabs [aria-current]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  announce(document.title);
}

/** A browser cannot point at a wrong value in a closed fold. */
function reveal({ target }) {
  const fold = target.closest("details");
  if (fold) fold.open = true;
}

addEventListener("hashchange", arrive);
addEventListener("invalid", reveal, { capture: true });
document.getElementById("skip").addEventListener("click", () => main.focus());
setUpTheme(document.getElementById("theme"));
setUpKeyButton();
// A canvas does not redraw when its font arrives.
await document.fonts.load("1em Inter", "aγ").catch(() => {});
show();
