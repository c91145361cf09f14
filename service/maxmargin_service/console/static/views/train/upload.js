import { h, page } from "../../lib/dom.js";
import { adoptDraft } from "../../lib/drafts.js";
import { heading } from "../../parts/layout.js";
import { uploader } from "../../parts/uploader.js";
import { earlierUploads } from "./earlier.js";

let toReread = null;

/** Opens this view, to read a data set's file again: with these options, or as the user says. */
export function rereadFile(id, changes) {
  toReread = [id, changes];
  location.hash = page("train");
}

export async function uploadView(signal) {
  const upload = uploader(({ id }) => {
    adoptDraft(id);
    location.hash = page("train", id);
  }, signal);
  const earlier = await earlierUploads(signal);
  if (toReread) upload.reread(...toReread);
  toReread = null;
  return h(
    "div.stack",
    heading("Train a model", "Start with a file of examples, one in each row."),
    h("section.card", upload.element),
    earlier,
  );
}
