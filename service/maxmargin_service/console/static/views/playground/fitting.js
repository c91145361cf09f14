// Keeps a fit in step with the changes. A slow one is shown as a draft first.
import { oneAtATime } from "../../lib/pacing.js";

const DRAFT_SECONDS = 0.12; // leaves time to send and paint it within 200 ms

/**
 * The function to call at each change. `fit(seconds)` resolves to { drawing }, and takes the
 * route's full time if given none. `show` gets that, with `isDraft` or `isFinal`.
 */
export function refitter(fit, show, signal) {
  let nChanges = 0;
  // It runs apart from the drafts, so that the next change need not wait for it.
  const finish = oneAtATime(async () => {
    const began = nChanges;
    const result = await fit();
    if (began === nChanges) show({ ...result, isFinal: true });
  }, signal);
  const draft = oneAtATime(async () => {
    const began = nChanges;
    const result = await fit(DRAFT_SECONDS);
    const isDraft = result.drawing?.optimality.stop_reason === "time_limit";
    const isLatest = began === nChanges;
    show({ ...result, isDraft, isFinal: isLatest && !isDraft });
    if (isLatest && isDraft) finish();
  }, signal);
  return () => {
    nChanges += 1;
    draft();
  };
}
