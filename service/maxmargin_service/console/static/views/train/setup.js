import { call, get, route } from "../../lib/api.js";
import { h, page } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { METHODS, TASK_NAMES } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { estimatorForm } from "../../parts/estimator-form.js";
import { checkbox, field, select } from "../../parts/fields.js";
import { card, heading } from "../../parts/layout.js";
import { attempt } from "../../parts/states.js";
import { preview } from "./preview.js";
import { procedureFold } from "./procedure.js";

const NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";

function suggestedName(fileName) {
  const words = fileName.split(".")[0].match(/[A-Za-z0-9]+/g) ?? ["model"];
  return words.join("-").toLowerCase().slice(0, 64);
}

function targetControl(columns) {
  const names = columns.map(({ name }) => name);
  const value = names.find((name) => /^(target|label|class|y)$/i.test(name)) ?? "";
  return select([["", "Choose a column…"], ...names.map((name) => [name, name])], {
    required: true,
    value,
  });
}

export async function setupView(signal, id) {
  const dataset = await get(route`datasets/${id}`, {}, signal);
  const roles = { types: new Map(), ignored: new Set() };
  const target = dataset.columns && targetControl(dataset.columns);
  const name = h("input", {
    required: true,
    pattern: NAME_PATTERN,
    value: suggestedName(dataset.name),
  });
  const procedure = procedureFold(dataset.columns);
  const search = checkbox("Search for the best values of the numbers left blank");
  const onChange = () => {
    if (target) target.required = METHODS[estimator.read().type]?.task !== "novelty";
  };
  const estimator = estimatorForm({ tasks: Object.keys(TASK_NAMES), onChange });

  function request() {
    const ignore = [...roles.ignored].filter((name) => name !== target?.value);
    const fields = estimator.read();
    const json = {
      dataset: id,
      target: target?.value || undefined,
      ignore: ignore.length ? ignore : undefined,
      types: roles.types.size ? Object.fromEntries(roles.types) : undefined,
      estimator: Object.keys(fields).length ? fields : undefined,
      search: search.firstChild.checked ? "auto" : undefined,
      ...procedure.read(),
    };
    return { method: "POST", path: route`models/${name.value}/train`, json };
  }

  const [curl, outlet] = [curlFold(request), h("div")];
  const onsubmit = attempt(outlet, async () => {
    const job = await call(request());
    if (!signal.aborted) location.hash = page("jobs", job.id);
  });
  const size = `${counted(dataset.n_rows, "row")} · ${counted(dataset.n_columns, "column")}`;
  return h(
    "form.stack",
    { onsubmit, oninput: curl.refresh },
    heading(
      dataset.name || "Data set",
      size,
      h("a.button", { href: page("train") }, "Use another file"),
    ),
    preview(dataset, roles),
    card(
      "What to learn",
      "The defaults suit most data. A name that is already in use gets a new version.",
      h(
        "div.fields",
        target && field("Column to predict", target),
        field("Model name", name, "No spaces"),
      ),
      estimator.element,
      search,
      procedure.element,
      curl.element,
      outlet,
      h("div.row", h("button.primary", "Start training")),
    ),
  );
}
