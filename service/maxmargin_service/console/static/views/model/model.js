import { get, route } from "../../lib/api.js";
import { h, page } from "../../lib/dom.js";
import { describeEstimator } from "../../lib/methods.js";
import { badge, heading } from "../../parts/layout.js";
import { loadingPart } from "../../parts/states.js";
import { curvesTab } from "./curves.js";
import { overviewTab } from "./overview.js";
import { predictTab } from "./predict.js";
import { searchTab } from "./search.js";
import { vectorsTab } from "./vectors.js";
import { versionsTab } from "./versions.js";

const MAX_FEATURE_NAMES = 100_000; // a sparse model can have millions, which no tab shows

// A tab takes { model, path, read, signal }, where `read` gets a part of the model.
const TABS = new Map([
  ["overview", ["Overview", overviewTab]],
  ["curves", ["Curves", curvesTab]],
  ["search", ["Search", searchTab]],
  ["vectors", ["Support vectors", vectorsTab]],
  ["predict", ["Predict", predictTab]],
  ["versions", ["Versions", versionsTab]],
]);

export async function modelView(signal, name, version, asked) {
  const ref = version ? `${name}@${version}` : name;
  const model = await get(route`models/${ref}`, { limit: MAX_FEATURE_NAMES }, signal);
  const path = route`models/${model.name}@${model.version}`;
  const read = (part, query) => get(`${path}/${part}`, query, signal);
  const chosen = TABS.has(asked) ? asked : "overview";
  const link = ([tab, [text]]) => {
    const ariaCurrent = tab === chosen ? "page" : null;
    return h("a", { href: page("models", model.name, model.version, tab), ariaCurrent }, text);
  };
  const aliases = h(
    "div.row.tight",
    { id: "aliases" },
    model.aliases.map((alias) => badge(alias, "busy")),
  );
  return h(
    "div.stack",
    heading(
      [model.name, h("span.muted", ` version ${model.version}`)],
      describeEstimator(model.estimator),
      aliases,
    ),
    h("nav.tabs", { "aria-label": "This model" }, [...TABS].map(link)),
    await loadingPart(() => TABS.get(chosen)[1]({ model, path, read, signal }), signal),
  );
}
