import { saveDraft, trainingRequest } from "../../lib/drafts.js";
import { startVersion } from "../../parts/release.js";
import { rereadFile } from "./upload.js";

/** What the buttons of a training's notices can do. `stop` cancels it, if it still runs. */
export function retraining(dataset, draft, signal, stop) {
  return {
    suffix: stop ? "and start again" : "and retrain",
    retrain: async (change) => {
      const changed = { ...draft, settings: change(draft.settings) };
      if (!(await startVersion(draft.name, trainingRequest(dataset, changed), signal))) return;
      saveDraft(dataset, changed);
      await stop?.().catch(() => {}); // only once the new job is accepted; it may have ended by now
    },
    reread: (changes) => rereadFile(dataset, draft, changes),
  };
}
