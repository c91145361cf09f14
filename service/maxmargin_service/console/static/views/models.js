import { get, route } from "../lib/api.js";
import { h, page } from "../lib/dom.js";
import { METRIC_NAMES, metric, moment } from "../lib/format.js";
import { TASK_NAMES } from "../lib/methods.js";
import { field } from "../parts/fields.js";
import { badge, heading, numeric, pageLink } from "../parts/layout.js";
import { pagedTable } from "../parts/paging.js";
import { empty, loadInto } from "../parts/states.js";

function aliases(model) {
  const badges = Object.entries(model.aliases).map(([alias, version]) =>
    badge(`${alias} → ${version}`),
  );
  return h("div.row.tight", badges.length ? badges : "–");
}

function score({ validation_score: found }) {
  return found
    ? [metric(found.metric, found.value), h("span.hint", ` ${METRIC_NAMES[found.metric]}`)]
    : "–";
}

const COLUMNS = [
  { title: "Name", show: ({ name }) => pageLink(name, ["models", name], { title: name }) },
  { title: "Task", show: (model) => TASK_NAMES[model.task] },
  { title: "Score", show: score },
  { title: "Serves", show: (model) => `Version ${model.version}` },
  { title: "Aliases", show: aliases },
  numeric("Versions", (model) => model.n_versions),
  { title: "Created", show: (model) => moment(model.created_at) },
];

export const hasModels = async (signal) =>
  (await get(route`models`, { limit: 1 }, signal)).total > 0;

export async function modelsView(signal) {
  const search = h("input", {
    type: "search",
    maxLength: 128,
    oninput: () => loadInto(list, build, signal),
  });
  const build = () => {
    const containing = search.value.trim().replace(/[^ -~]/g, "?"); // which no name has
    return pagedTable({
      label: "Models",
      columns: COLUMNS,
      fetchPage: (place) => get(route`models`, { ...place, containing }, signal),
      instead: containing ? h("p.muted", "No model has that in its name.") : null,
      signal,
    });
  };
  const list = h("div", await build());
  const start = h("a.button.primary", { href: page("train") }, "Train a model");
  const none =
    !list.firstChild.hasChildNodes() &&
    empty("No models yet", "Upload a file and pick the column to predict.", start);
  return h(
    "div.stack",
    heading(
      "Models",
      "A name serves its production version, or else its newest that is not held.",
      !none && start,
    ),
    h("section.card.stack", none || [h("div.fields", field("Find a model", search)), list]),
  );
}
