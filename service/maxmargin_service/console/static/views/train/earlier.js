import { get, route } from "../../lib/api.js";
import { announce, h } from "../../lib/dom.js";
import { adoptDraft } from "../../lib/drafts.js";
import { moment, number } from "../../lib/format.js";
import { deleteDataset, deletionColumn } from "../../parts/deletion.js";
import { card, numeric, pageLink } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { pagedTable } from "../../parts/paging.js";

const nameOf = (dataset) => dataset.name || dataset.id;

function link(dataset) {
  const onclick = () => adoptDraft(dataset.id);
  return pageLink(nameOf(dataset), ["train", dataset.id], { title: dataset.name, onclick });
}

const COLUMNS = [
  { title: "Name", show: link },
  { title: "Format", show: (dataset) => dataset.format },
  numeric("Rows", (dataset) => number(dataset.n_rows)),
  numeric("Columns", (dataset) => number(dataset.n_columns)),
  { title: "Uploaded", show: (dataset) => moment(dataset.created_at) },
];

/** A card that lists the data sets, or null if there are none. */
export async function earlierUploads(signal) {
  const outlet = h("div");
  const remove = (dataset) =>
    attempt(outlet, async () => {
      if (!(await deleteDataset(dataset.id, nameOf(dataset)))) return;
      await list.refresh();
      announce(`Deleted ${nameOf(dataset)}.`);
    });
  const none = h("p.muted", "There are none left.");
  const list = await pagedTable({
    label: "Data sets",
    columns: [...COLUMNS, deletionColumn(nameOf, remove)],
    fetchPage: (place) => get(route`datasets`, place, signal),
    instead: none,
    signal,
  });
  return list.contains(none) ? null : card("Or use an earlier upload", null, outlet, list);
}
