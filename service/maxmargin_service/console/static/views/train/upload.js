import { fill, h, page } from "../../lib/dom.js";
import { saveDraft } from "../../lib/drafts.js";
import { heading } from "../../parts/layout.js";
import { uploader } from "../../parts/uploader.js";
import { earlierUploads } from "./earlier.js";

let errand = {}; // of the next visit, and of that one alone

/** Opens this view, to train on another file with a draft's settings. */
export function uploadFor(draft, reread) {
  errand = { draft, reread };
  location.hash = page("train");
}

/** Opens this view, to read a data set's file again: with these options, or as the user says. */
export const rereadFile = (id, draft, changes) => uploadFor(draft, [id, changes]);

export async function uploadView(signal) {
  let { draft, reread } = errand;
  errand = {};
  const adopt = (id) => draft && saveDraft(id, draft);
  const upload = uploader(({ id }) => {
    adopt(id);
    if (!signal.aborted) location.hash = page("train", id);
  }, signal);
  const earlier = await earlierUploads(adopt, signal);
  if (reread) upload.reread(...reread);
  const forget = () => {
    draft = null;
    fill(carried);
  };
  const afresh = h("button", { onclick: forget }, "Start afresh");
  const note = draft && h("p", `The file will get the name and the settings of ${draft.name}.`);
  const carried = h("div", note && h("div.notice", h("div.row", note, afresh)));
  const playground = h(
    "a",
    { href: page("playground") },
    "Or see how an SVM works, in the playground.",
  );
  return h(
    "div.stack",
    heading("Train a model", ["Start with a file of examples, one in each row. ", playground]),
    h("section.card.stack", carried, upload.element),
    earlier,
  );
}
