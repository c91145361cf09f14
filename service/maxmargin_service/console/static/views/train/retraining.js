import { keepForNextFile, saveDraft, startJob, trainingRequest } from "../../lib/drafts.js";
import { rereadFile } from "./upload.js";

/** What the buttons of a training's notices can do. `stop` cancels it, if it still runs. */
export function retraining(dataset, draft, signal, stop) {
  return {
    suffix: stop ? "and start again" : "and retrain",
    retrain: async (change) => {
      const changed = { ...draft, settings: change(draft.settings) };
      saveDraft(dataset, changed);
      await startJob(trainingRequest(dataset, changed), signal);
      await stop?.().catch(() => {}); // only once the new job is accepted; it may have ended by now
    },
    reread: (changes) => {
      keepForNextFile(draft);
      rereadFile(dataset, changes);
    },
  };
}
