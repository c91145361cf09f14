import { download, get, ifAny, route } from "../../lib/api.js";
import { h, page } from "../../lib/dom.js";
import { editDraft } from "../../lib/drafts.js";
import { describeEstimator } from "../../lib/methods.js";
import { heading } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { reasonsList } from "../../parts/release.js";
import { loadingPart } from "../../parts/states.js";
import { retraining } from "../train/retraining.js";
import { uploadFor } from "../train/upload.js";
import { curvesTab } from "./curves.js";
import { effectsTab } from "./effects.js";
import { liveTab } from "./live.js";
import { overviewTab } from "./overview.js";
import { predictTab } from "./predict.js";
import { scoreTab } from "./score.js";
import { searchTab } from "./search.js";
import { vectorsTab } from "./vectors.js";
import { aliasBadge, versionsTab } from "./versions.js";

const MAX_FEATURE_NAMES = 100_000; // a sparse model can have millions, which no tab shows

// A tab takes { model, path, read, can, detail, signal }. `read` gets a part of the model, `can`
// is what the buttons of its notices may do, and `detail` is the rest of the address.
const TABS = new Map([
  ["overview", ["Overview", overviewTab]],
  ["score", ["Score a file", scoreTab]],
  ["predict", ["Predict", predictTab]],
  ["effects", ["Effects", effectsTab]],
  ["curves", ["Curves", curvesTab]],
  ["search", ["Search", searchTab]],
  ["vectors", ["Support vectors", vectorsTab]],
  ["versions", ["Versions", versionsTab]],
  ["live", ["Live", liveTab]],
]);

/** Trains with the same file if it is still there, and else with the next that is uploaded. */
function againButton({ dataset }, draft, outlet, signal) {
  const onclick = attempt(outlet, async () => {
    const found = dataset && (await ifAny(get(route`datasets/${dataset}`, {}, signal)));
    if (found) return editDraft(dataset, draft);
    uploadFor(draft);
  });
  return h("button", { onclick }, "Train again from this");
}

function heldNotice({ name, version, held }) {
  const link = h("a", { href: page("models", name, version, "versions") }, "promote it");
  const lead = [
    `This version is held: clients that ask for ${name} do not get it, unless you `,
    link,
    ".",
  ];
  return held.length > 0 && h("div.notice.warn", h("div.stack", h("p", lead), reasonsList(held)));
}

export async function modelView(signal, name, version, asked, detail) {
  const ref = version ? `${name}@${version}` : name;
  const model = await get(route`models/${ref}`, { limit: MAX_FEATURE_NAMES }, signal);
  const path = route`models/${model.name}@${model.version}`;
  const read = (part, query) => get(`${path}/${part}`, query, signal);
  const draft = model.settings && { name: model.name, settings: model.settings };
  const can = draft && model.dataset ? retraining(model.dataset, draft, signal) : {};
  const chosen = TABS.has(asked) ? asked : "overview";
  const link = ([tab, [text]]) => {
    const ariaCurrent = tab === chosen ? "page" : null;
    return h("a", { href: page("models", model.name, model.version, tab), ariaCurrent }, text);
  };
  const aliases = h("div.row.tight", { id: "aliases" }, model.aliases.map(aliasBadge));
  const [outlet, context] = [h("div"), { model, path, read, can, detail, signal }];
  const card = { path: `${path}/report`, saveAs: `${model.name}-${model.version}.html` };
  return h(
    "div.stack",
    heading(
      [model.name, h("span.muted", ` version ${model.version}`)],
      describeEstimator(model.estimator),
      aliases,
      h("button", { onclick: attempt(outlet, () => download(card)) }, "Download the model card"),
      draft && againButton(model, draft, outlet, signal),
    ),
    outlet,
    chosen !== "versions" && heldNotice(model),
    h("nav.tabs", { "aria-label": "This model" }, [...TABS].map(link)),
    await loadingPart(() => TABS.get(chosen)[1](context), signal),
  );
}
