import { h } from "../../lib/dom.js";
import { cell, fixed, number, prose } from "../../lib/format.js";
import { kindNames } from "../../lib/methods.js";
import { field, segments, select } from "../../parts/fields.js";
import { badge, card, clipped, numeric, table } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { pager } from "../../parts/paging.js";
import { empty, emptyCard, loadInto } from "../../parts/states.js";
import { marginsCard } from "./margins.js";
import { placeFinder, rowName, showValues } from "./row-details.js";
import { imageShape, isLikelyImage, thumbnail } from "./thumbnail.js";

const PAGE_SIZES = { table: 20, images: 48 };
const MAX_FEATURES = 30; // as columns
const TONES = { misclassified: "bad", inside_margin: "warn", outside_tube: "warn" };

function machineName({ positive, negative }) {
  return `${cell(positive)} against ${negative == null ? "the rest" : cell(negative)}`;
}

function columnsFor({ model, machines, query, update, open }, first) {
  const sortable = (title, name, format, shown = name) => {
    const order = { [name]: "ascending", [`-${name}`]: "descending" }[query.sort];
    const onclick = () => update({ sort: order === "descending" ? name : `-${name}` });
    const button = h("button.sort", { "data-key": name, onclick }, title);
    const column = { ...numeric(button, (vector) => format(vector[shown])), sorted: order };
    return first[name] != null && column;
  };
  const kindBadge = ({ kind }) => badge(kindNames(model.estimator.type)[kind], TONES[kind]);
  const feature = (name, at) => ({
    title: name,
    show: ({ features }) => clipped(cell(Array.isArray(features) ? features[at] : features[name])),
  });
  const values = (vector) =>
    h("button", { onclick: open(vector), "aria-label": `Values of ${rowName(vector)}` }, "Show");
  const hasColumns = first.features && !Array.isArray(first.features.indices);
  return [
    first.line == null
      ? sortable("Row, from 0", "row", String)
      : sortable("Line", "row", String, "line"),
    ...Object.keys(first.ids).map((name) => ({
      title: name,
      show: ({ ids }) => clipped(cell(ids[name])),
    })),
    first.label != null && { title: "Label", show: (vector) => clipped(cell(vector.label)) },
    first.kind && { title: "Kind", show: kindBadge },
    sortable("Slack", "slack", fixed),
    first.alpha == null
      ? sortable("Coefficient", "coefficient", number)
      : sortable("α", "alpha", number),
    sortable("Distance", "geometric_margin", fixed),
    machines.length > 1 && {
      title: "Machine",
      show: (vector) => machineName(machines[vector.machine]),
    },
    ...(hasColumns ? model.features.map(feature) : [{ title: "Values", show: values }]),
  ].filter(Boolean);
}

function gallery({ model, machines }, items) {
  const picture = (vector) =>
    h(
      "li",
      thumbnail(vector.features, model.features, rowName(vector)),
      h("b.clipped", cell(vector.label)),
      h("span.hint", rowName(vector)),
      machines.length > 1 && h("span.hint.clipped", machineName(machines[vector.machine])),
      vector.slack != null && h("span.hint", `Slack ${number(vector.slack)}`),
    );
  return h("ul.gallery", items.map(picture));
}

function filters({ model, machines, update }, hasSlack) {
  const filter = (label, name, choices) => {
    const onchange = ({ target }) => update({ [name]: target.value });
    return choices.length > 1 && field(label, select([["", "All"], ...choices], { onchange }));
  };
  const labels = (model.classes ?? []).map((label) => [String(label), cell(label)]);
  const named = machines.map((machine) => [machine.index, machineName(machine)]);
  return h(
    "div.fields",
    hasSlack && filter("Kind", "kind", Object.entries(kindNames(model.estimator.type))),
    filter("Label", "label", labels),
    filter("Machine", "machine", named),
  );
}

export async function vectorsTab({ model, read, signal }) {
  const [curves, { items: machines }, sample] = await Promise.all([
    read("curves"),
    read("machines", { limit: 10_000 }),
    read("support-vectors", { limit: 1 }),
  ]);
  const margins = curves.training?.margins;
  const above = margins && marginsCard(margins, Boolean(model.classes));
  if (!model.n_support_vectors) {
    return [above, emptyCard("No support vectors", "This method does not keep any.")];
  }
  const shape = imageShape(model.n_features);
  let layout = isLikelyImage(model.n_features) ? "images" : "table";
  const query = { sort: "-slack", offset: 0 };
  const update = (changes) => {
    Object.assign(query, { offset: 0 }, changes);
    loadInto(list, build, signal);
  };
  const [locate, outlet] = [placeFinder(model, signal), h("div")];
  const open = (vector) =>
    attempt(outlet, async () => {
      const { items } = await read("support-vectors", {
        ...vector.query,
        limit: 1,
        include: "features",
      });
      showValues(vector, items[0].features, model);
    });
  const context = { model, machines, query, update, open };

  async function build() {
    const [isTable, limit] = [layout === "table", PAGE_SIZES[layout]];
    const include = isTable && model.n_features > MAX_FEATURES ? null : "features";
    const asked = { ...query };
    const { total, items: found } = await read("support-vectors", { ...asked, limit, include });
    if (!found.length) return empty("None match", "Loosen the filters to see more.");
    const items = (await locate(found)).map((vector, at) => ({
      ...vector,
      query: { ...asked, offset: asked.offset + at },
    }));
    return [
      isTable
        ? table("Support vectors", columnsFor(context, items[0]), items)
        : gallery(context, items),
      pager({ total, limit, offset: query.offset }, (offset) => update({ offset })),
    ];
  }

  const list = h("div.stack", await build());
  const show = (chosen) => {
    layout = chosen;
    update({});
  };
  const layouts =
    shape &&
    segments("Show as", Object.entries({ images: "Images", table: "Table" }), layout, show);
  const hasSlack = sample.items[0]?.slack != null;
  const lead = prose(
    "The rows that the model rests on.",
    hasSlack && "Slack is how far one misses its margin, and the largest comes first.",
    hasSlack && model.classes && "Look there for label errors.",
    machines.length > 1 && "A row is listed once for each machine that uses it.",
  );
  return [above, card("Support vectors", lead, filters(context, hasSlack), layouts, outlet, list)];
}
