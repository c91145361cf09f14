// How the versions do on the rows that clients have sent.
import { call, get, post, route } from "../../lib/api.js";
import { fill, h, page } from "../../lib/dom.js";
import { counted, METRIC_NAMES, metric, number, percent } from "../../lib/format.js";
import { field, select } from "../../parts/fields.js";
import { fileChoice } from "../../parts/file-choice.js";
import { requestForm } from "../../parts/form-card.js";
import { card, clipped, numeric, table } from "../../parts/layout.js";
import { failure, warnings } from "../../parts/notices.js";
import { empty } from "../../parts/states.js";

function scoresTable(items, name) {
  const moved = ({ drift }) => (drift ?? []).flatMap((column) => (column.moved ? column.name : []));
  return table(
    "Live scores",
    [
      { title: "Version", show: ({ version }) => `Version ${version}` },
      numeric("Predictions", (item) => number(item.n_predictions)),
      numeric("As a shadow", (item) => number(item.n_shadowed)),
      numeric("Shadow's agreement", (item) => percent(item.agreement)),
      numeric("Outcomes", (item) => number(item.n_outcomes)),
      numeric(METRIC_NAMES[name], ({ metrics }) => metric(name, metrics?.[name])),
      { title: "Columns that moved", show: (item) => clipped(moved(item).join(", ") || "None") },
    ],
    items,
  );
}

function outcomesForm(model, dataset, onRecorded) {
  if (!dataset.columns) return failure("Outcomes need a table, with the ids and what came true.");
  const names = dataset.columns.map(({ name }) => [name, name]);
  const usual = [dataset.columns.find((column) => column.is_id)?.name, model.target];
  const [ids, y] = usual.map((value) => select(names, { required: true, value }));
  return requestForm({
    control: [field("Column of the ids", ids), field("Column of what came true", y)],
    verb: "Record the outcomes",
    request: () =>
      post(route`models/${model.name}/outcomes`, {
        dataset: dataset.id,
        ids: ids.value,
        y: y.value,
      }),
    onSend: async (request) => onRecorded(await call(request)),
  });
}

export async function liveTab({ model, signal }) {
  const [scores, recorded] = [h("div.stack"), h("div.stack", { role: "status" })];
  const name = model.validation_score?.metric ?? (model.classes ? "accuracy" : "rmse");

  async function refresh() {
    const { items, n_dropped: lost } = await get(route`models/${model.name}/live`, {}, signal);
    const link = h(
      "a.button",
      { href: page("models", model.name, model.version, "versions") },
      "Go to Versions",
    );
    fill(
      scores,
      items.length
        ? scoresTable(items, name)
        : empty(
            "Nothing is logged",
            "Tick “Log the predictions” in the traffic of production.",
            link,
          ),
      lost > 0 && h("p.muted", `${counted(lost, "row")} could not be logged.`),
    );
  }

  async function onRecorded(answer) {
    fill(
      recorded,
      h("p", `Recorded ${counted(answer.n_outcomes, "outcome")}.`),
      warnings(answer.warnings),
    );
    await refresh();
  }

  await refresh();
  const choice = await fileChoice((dataset) => outcomesForm(model, dataset, onRecorded), signal);
  return [
    card("Live scores", "On the logged predictions whose outcome is known.", scores),
    card(
      "Report outcomes",
      "A file with the ids that clients sent, and what came true.",
      choice,
      recorded,
    ),
  ];
}
