// A file to apply a model to: a new one, or an earlier upload.
import { get, route } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { howRead, uploadedAt } from "../lib/reading.js";
import { field, select } from "./fields.js";
import { attempt, warnings } from "./notices.js";
import { uploader } from "./uploader.js";

const MAX_EARLIER = 200;

/** Once a file is chosen, what `build(dataset)` gives takes the place of the choice. */
export async function fileChoice(build, signal) {
  const { items } = await get(route`datasets`, { limit: MAX_EARLIER }, signal);
  const [chosen, outlet] = [h("div.stack"), h("div")];
  const reset = () => {
    fill(chosen);
    choosing.hidden = false;
    earlier.value = "";
  };
  const show = (dataset) => {
    const reread = (changes) => {
      reset();
      return upload.reread(dataset.id, changes);
    };
    const other = h("button", { type: "button", onclick: reset }, "Use another file");
    const title = h("p", h("b", dataset.name), ` · ${counted(dataset.n_rows, "row")}`);
    choosing.hidden = true;
    fill(
      chosen,
      h("div.row", title, other),
      warnings(dataset.warnings, { reread }),
      build(dataset),
    );
    other.focus();
  };
  const upload = uploader(show, signal);
  const onchange = attempt(outlet, async () => {
    if (earlier.value) show(await get(route`datasets/${earlier.value}`, {}, signal));
  });
  const names = items.map((dataset) => [
    dataset.id,
    `${dataset.name} · ${uploadedAt(dataset)} · ${howRead(dataset)}`,
  ]);
  const earlier = select([["", "Choose…"], ...names], { onchange });
  const list = items.length > 0 && h("div.fields", field("Or an earlier upload", earlier));
  const choosing = h("div.stack", upload.element, list, outlet);
  return h("div.stack", choosing, chosen);
}
