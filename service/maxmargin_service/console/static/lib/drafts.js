// A training as it is being set up: { name, settings }, the latter as the API takes them.
import { call, post, route } from "./api.js";
import { page } from "./dom.js";
import { recall, remember } from "./memory.js";

const NEXT = "next"; // stands for the file that is uploaded next

export const saveDraft = (dataset, draft) => remember(`draft.${dataset}`, draft);
export const draftFor = (dataset) => recall(`draft.${dataset}`);
export const keepForNextFile = (draft) => saveDraft(NEXT, draft);

/** Gives a data set the draft that was kept for the next file, if there is one. */
export function adoptDraft(dataset) {
  if (draftFor(NEXT)) saveDraft(dataset, draftFor(NEXT));
  saveDraft(NEXT, null);
}

export function editDraft(dataset, draft) {
  saveDraft(dataset, draft);
  location.hash = page("train", dataset);
}

export function trainingRequest(dataset, { name, settings }) {
  return post(route`models/${name}/train`, { ...settings, dataset });
}

/** Sends a request that makes a job, and shows that job unless the user has left. */
export async function startJob(request, signal) {
  const job = await call(request);
  if (!signal.aborted) location.hash = page("jobs", job.id);
}
