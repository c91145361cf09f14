import { get, route } from "../../lib/api.js";
import { fill, h, page } from "../../lib/dom.js";
import { draftFor, saveDraft } from "../../lib/drafts.js";
import { counted } from "../../lib/format.js";
import { remedyFor } from "../../lib/remedies.js";
import { heading } from "../../parts/layout.js";
import { warnings } from "../../parts/notices.js";
import { describeSettings } from "../job/settings.js";
import { setupForm } from "./form.js";
import { rereadFile, uploadFor } from "./upload.js";

/** Words each difference between two trainings' settings. */
function changesBetween(before, after) {
  const [old, now] = [before, after].map((settings) => new Map(describeSettings(settings)));
  const titles = new Set([...old.keys(), ...now.keys()]);
  return [...titles]
    .filter((title) => old.get(title) !== now.get(title))
    .map((title) => `${title}: ${now.get(title) ?? "as usual"}`);
}

/** Tells whether the settings already follow one of a notice's remedies. */
const isHeeded = (notice, settings) =>
  remedyFor(notice).actions.some(
    ({ change }) => change && !changesBetween(settings, change(settings)).length,
  );

export async function setupView(signal, id) {
  const dataset = await get(route`datasets/${id}`, {}, signal);
  const [notes, changed] = [h("div.stack"), h("div", { role: "status" })];
  const holder = h("div", { oninput: showNotes });
  let form = null;

  function showNotes() {
    const { settings } = form.draft();
    const open = dataset.warnings.filter((notice) => !isHeeded(notice, settings));
    fill(notes, warnings(open, can));
    fill(changed); // an undo would now take later choices with it
  }

  function show(draft) {
    form = setupForm(dataset, draft, can, signal);
    fill(holder, form.element);
    showNotes();
  }

  function replace(draft) {
    saveDraft(id, draft);
    show(draft);
  }

  const can = {
    retrain: (change) => {
      const before = form.draft();
      replace({ ...before, settings: change(before.settings) });
      const changes = changesBetween(before.settings, form.draft().settings).join("; ");
      const undo = h("button", { onclick: () => replace(before) }, "Undo");
      const text = h("p", changes ? `Changed. ${changes}.` : "The settings were already so.");
      fill(changed, h("div.notice", h("div.row", text, changes && undo)));
      undo.focus();
    },
    reread: (changes) => rereadFile(id, form.draft(), changes),
  };
  show(draftFor(id) ?? {});
  const size = `${counted(dataset.n_rows, "row")} · ${counted(dataset.n_columns, "column")}`;
  const others = [
    h("a.button", { href: page("train") }, "Use another file"),
    h("button", { onclick: () => uploadFor(form.draft()) }, "Take these settings to another file"),
  ];
  return h("div.stack", heading(dataset.name || "Data set", size, others), notes, changed, holder);
}
