import { get, route } from "../../lib/api.js";
import { announce, h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { howRead, uploadedAt } from "../../lib/reading.js";
import { deleteDataset, deletionColumn } from "../../parts/deletion.js";
import { card, clipped, numeric, pageLink } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { pagedTable } from "../../parts/paging.js";

const nameOf = (dataset) => dataset.name || dataset.id;

const COLUMNS = [
  numeric("Rows", (dataset) => number(dataset.n_rows)),
  numeric("Columns", (dataset) => number(dataset.n_columns)),
  { title: "Uploaded", show: uploadedAt },
  { title: "Reading", show: (dataset) => clipped(howRead(dataset)) },
];

/** A card that lists the data sets, or null if there are none. `onChoose` gets an id. */
export async function earlierUploads(onChoose, signal) {
  const link = (dataset) => {
    const onclick = () => void onChoose(dataset.id);
    return pageLink(nameOf(dataset), ["train", dataset.id], { title: dataset.name, onclick });
  };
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
    columns: [{ title: "Name", show: link }, ...COLUMNS, deletionColumn(nameOf, remove)],
    fetchPage: (place) => get(route`datasets`, place, signal),
    instead: none,
    signal,
  });
  return list.contains(none) ? null : card("Or use an earlier upload", null, outlet, list);
}
