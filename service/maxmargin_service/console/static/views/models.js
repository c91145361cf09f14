import { get, route } from "../lib/api.js";
import { h, page } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { badge, heading } from "../parts/layout.js";
import { pagedTable } from "../parts/paging.js";
import { empty } from "../parts/states.js";

function aliases(model) {
  const badges = Object.entries(model.aliases).map(([alias, version]) =>
    badge(`${alias} → ${version}`),
  );
  return h("div.row.tight", badges.length ? badges : "–");
}

const COLUMNS = [
  {
    title: "Name",
    show: (model) =>
      h("a.clipped", { href: page("models", model.name), title: model.name }, model.name),
  },
  { title: "Serves", show: (model) => `Version ${model.version}` },
  { title: "Aliases", show: aliases },
  { title: "Versions", numeric: true, show: (model) => model.n_versions },
  { title: "Created", show: (model) => moment(model.created_at) },
];

export async function modelsView(signal) {
  const list = await pagedTable({
    label: "Models",
    columns: COLUMNS,
    fetchPage: (place) => get(route`models`, place, signal),
    signal,
  });
  const start = h("a.button.primary", { href: page("train") }, "Train a model");
  const none =
    !list.hasChildNodes() &&
    empty("No models yet", "Upload a file and pick the column to predict.", start);
  return h(
    "div.stack",
    heading("Models", "A name serves its production version, or else its newest.", !none && start),
    h("section.card", none || list),
  );
}
