import { call, get, route, send, withQuery } from "../../lib/api.js";
import { announce, fill, h, page, refill } from "../../lib/dom.js";
import { moment, number } from "../../lib/format.js";
import { describeEstimator } from "../../lib/methods.js";
import { curlFold } from "../../parts/curl.js";
import { deleteModel, deleteVersion, deletionColumn } from "../../parts/deletion.js";
import { field, select } from "../../parts/fields.js";
import { badge, card, table } from "../../parts/layout.js";
import { attempt } from "../../parts/states.js";

const PRODUCTION = "production";
const FORMATS = { joblib: "joblib, for Python", onnx: "ONNX", libsvm: "LIBSVM" };

function aliasRequest(model, alias, version) {
  return { method: "PUT", path: route`models/${model.name}/aliases/${alias}`, json: { version } };
}

function versionsTable(model, versions, { act, remove }) {
  const live = versions.find((item) => item.aliases.includes(PRODUCTION))?.version;
  const promote = ({ version }) => {
    if (version === live) return null;
    const text = version < live ? "Roll back" : "Promote";
    const onclick = act(
      aliasRequest(model, PRODUCTION, version),
      `Version ${version} is in production.`,
    );
    return h(
      "button",
      { onclick, "data-key": version, "aria-label": `${text} version ${version}` },
      text,
    );
  };
  const alias = (name, version) => {
    const removal = { method: "DELETE", path: route`models/${model.name}/aliases/${name}` };
    const onclick = act(removal, `Removed ${name}.`);
    return badge(
      [
        name,
        h(
          "button.remove",
          { onclick, "data-key": version, "aria-label": `Remove the alias ${name}` },
          "×",
        ),
      ],
      "busy",
    );
  };
  const link = ({ version }) =>
    h(
      "a",
      {
        href: page("models", model.name, version),
        "data-key": version,
        ariaCurrent: version === model.version ? "true" : null,
      },
      `Version ${version}`,
    );
  const columns = [
    { title: "Version", show: link },
    {
      title: "Aliases",
      show: (item) =>
        h(
          "div.row.tight",
          item.aliases.map((name) => alias(name, item.version)),
        ),
    },
    { title: "Production", show: promote },
    { title: "Method", show: (item) => describeEstimator(item.estimator) },
    { title: "Vectors", numeric: true, show: (item) => number(item.n_support_vectors) },
    { title: "Created", show: (item) => moment(item.created_at) },
    deletionColumn((item) => `version ${item.version}`, remove),
  ];
  return table("Versions", columns, versions.toReversed());
}

/** A card whose form sends one request, and can show it as a curl command. */
function formCard({ title, lead, control, verb, request, onSend }) {
  const [curl, outlet] = [curlFold(request), h("div")];
  const onsubmit = attempt(outlet, () => onSend(request()));
  const row = h("div.row.bottom", control, h("button", verb));
  return card(
    title,
    lead,
    h("form.stack", { onsubmit, oninput: curl.refresh }, row, outlet, curl.element),
  );
}

function exportCard(model, path) {
  const format = select(FORMATS);
  const onSend = async (request) => {
    const href = URL.createObjectURL(await (await send(request)).blob());
    h("a", { href, download: request.saveAs }).click();
    URL.revokeObjectURL(href);
  };
  return formCard({
    title: "Export this version",
    lead: "To use it without the service.",
    control: field("Format", format),
    verb: "Download",
    request: () => ({
      path: withQuery(`${path}/export`, { format: format.value }),
      saveAs: `${model.name}-${model.version}.${format.value}`,
    }),
    onSend,
  });
}

export async function versionsTab({ model, path, signal }) {
  const [list, outlet] = [h("div"), h("div")];
  let versions = [];

  async function refresh() {
    ({ items: versions } = await get(
      route`models/${model.name}/versions`,
      { limit: 10_000 },
      signal,
    ));
    refill(list, versionsTable(model, versions, { act, remove }));
  }

  async function change(request, news) {
    await call(request);
    await refresh();
    const aliases = versions.find((item) => item.version === model.version)?.aliases ?? [];
    fill(
      document.getElementById("aliases"),
      aliases.map((name) => badge(name, "busy")),
    );
    announce(news);
  }

  // In place of this address, so that Back does not lead to what was deleted.
  const leaveFor = (...parts) => signal.aborted || location.replace(page("models", ...parts));
  const act = (request, news) => attempt(outlet, () => change(request, news));
  const remove = ({ version }) =>
    attempt(outlet, async () => {
      if (!(await deleteVersion(model.name, version))) return;
      const newest = versions.findLast((item) => item.version !== version);
      if (!newest) leaveFor();
      else if (version === model.version) leaveFor(model.name, newest.version, "versions");
      else await refresh();
      announce(`Deleted version ${version}.`);
    });
  const removeAll = async () => (await deleteModel(model.name)) && leaveFor();
  await refresh();
  const name = h("input", { required: true, placeholder: "staging" });
  const aliasCard = formCard({
    title: "Give this version an alias",
    lead: `Clients can then ask for it by that, as in ${model.name}@staging.`,
    control: field("Alias", name),
    verb: "Set the alias",
    request: () => aliasRequest(model, name.value || name.placeholder, model.version),
    onSend: (request) => change(request, "The alias is set."),
  });
  const lead = `Clients that ask for ${model.name} get the production version, or the newest if there is none.`;
  const foot = h("div.row.end", h("button.danger", { onclick: removeAll }, "Delete the model"));
  return [
    card("Versions", lead, outlet, list, foot),
    h("div.cards", aliasCard, exportCard(model, path)),
  ];
}
