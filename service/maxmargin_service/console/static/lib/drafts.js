// A training as it is being set up: { name, settings }, the latter as the API takes them.
import { call, post, route } from "./api.js";
import { page } from "./dom.js";
import { recall, remember } from "./memory.js";

export const saveDraft = (dataset, draft) => remember(`draft.${dataset}`, draft);
export const draftFor = (dataset) => recall(`draft.${dataset}`);

export function editDraft(dataset, draft) {
  saveDraft(dataset, draft);
  location.hash = page("train", dataset);
}

export function trainingRequest(dataset, { name, settings }) {
  return post(route`models/${name}/train`, { ...settings, dataset });
}

const keysByVisit = new WeakMap();

/** The same request from the same page gets the same key, and so makes one job. */
function idempotencyKey({ path, json }, signal) {
  if (!keysByVisit.has(signal)) keysByVisit.set(signal, new Map());
  const [keys, asked] = [keysByVisit.get(signal), JSON.stringify([path, json])];
  if (!keys.has(asked)) keys.set(asked, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return keys.get(asked);
}

/** Sends a request that makes a job, and shows that job unless the user has left. */
export async function startJob(request, signal) {
  const job = await call({ ...request, once: idempotencyKey(request, signal) });
  if (!signal.aborted) location.hash = page("jobs", job.id);
}
