import { call, get, ifAny, post, route } from "../../lib/api.js";
import { announce, fill, h, page, refill } from "../../lib/dom.js";
import { editDraft } from "../../lib/drafts.js";
import { duration, moment, number, percent, timeLeft } from "../../lib/format.js";
import { chart } from "../../parts/chart.js";
import { deleteJob } from "../../parts/deletion.js";
import { card, figures, heading } from "../../parts/layout.js";
import { attempt, failure, warnings } from "../../parts/notices.js";
import { isUnfinished, MAKES_VERSION } from "../../parts/release.js";
import { empty, loadInto, watch } from "../../parts/states.js";
import { jobTitle, statusBadge } from "../jobs.js";
import { retraining } from "../train/retraining.js";
import { convergence, fitsOf } from "./convergence.js";
import { resultsOf } from "./results.js";
import { settingsCard } from "./settings.js";

const REFRESH_MS = 400;
const NOTICE_MS = 5000;
const STAGES = {
  queued: "Waiting for a worker",
  prepare: "Preparing the data",
  embed: "Embedding the texts",
  search: "Searching",
  fit: "Fitting",
  validation: "Validating",
  metrics: "Scoring",
  predict: "Predicting",
  store: "Storing the model",
  done: "Done",
};
const SOLVES = ["train", "update"];

function jobFigures({ progress, started_at: started, finished_at: finished, fit_seconds: fit }) {
  if (!started) return null;
  const seconds = (new Date(finished ?? Date.now()) - new Date(started)) / 1000;
  return figures(
    ["Elapsed", duration(seconds)],
    progress.iterations > 0 && ["Iterations", number(progress.iterations)],
    progress.kkt_violation != null && ["KKT violation", number(progress.kkt_violation)],
    fit != null && ["Final fit", duration(fit)],
  );
}

function progressOf(job) {
  if (!isUnfinished(job)) return h("div.row", statusBadge(job));
  const { stage, fraction, seconds_left: left } = job.progress;
  const doing = [STAGES[stage] ?? stage, fraction > 0 && percent(fraction), timeLeft(left)];
  return [
    h("div.row", statusBadge(job), doing.filter(Boolean).join(" · ")),
    h("progress", { value: fraction, "aria-label": "Progress" }),
  ];
}

function nextSteps(job, { cancel, again, remove }) {
  if (isUnfinished(job))
    return h("button", { onclick: cancel, "data-key": "next" }, "Cancel the job");
  const isNew = job.status === "succeeded" && MAKES_VERSION.includes(job.kind);
  const href = page("models", job.model, job.version);
  const kind = isNew ? "a.button.primary" : "a.button";
  return [
    again && h(isNew ? "button" : "button.primary", { onclick: again }, "Set up another run"),
    job.version != null && h(kind, { href, "data-key": "next" }, "Open the model"),
    h("button.danger", { onclick: remove }, "Delete the job"),
  ];
}

function curvePart() {
  let fits = [];
  const box = chart("The KKT violation over time", () => convergence(fits));
  const holder = h(
    "div",
    empty("Waiting for the solver", "The curve starts with its first readings."),
  );
  const lead =
    "The KKT violation says how far the solver is from the optimum. It stops when that is under the tolerance.";
  const element = card("Convergence", lead, holder);
  const show = (job, history) => {
    fits = fitsOf(history);
    element.hidden = fits.flat().length < 2 && !isUnfinished(job);
    if (fits.flat().length < 2) return;
    if (box.parentNode) box.redraw();
    else fill(holder, box);
  };
  return { element, show };
}

export async function jobView(signal, id) {
  const read = (part, query) => get(`${route`jobs/${id}`}${part}`, query, signal);
  const [first, settings] = await Promise.all([read(""), read("/settings")]);
  const dataset = first.dataset && (await ifAny(get(route`datasets/${first.dataset}`, {}, signal)));
  const [state, actions, notes] = [h("div.stack"), h("div.row"), h("div.stack")];
  const [outlet, lost, results] = [h("div"), h("div"), h("div.stack")];
  const curve = SOLVES.includes(first.kind) && curvePart();
  let askedAt = 0;
  const stop = () => {
    askedAt = Date.now();
    return call(post(route`jobs/${id}/cancel`));
  };
  const draft = first.kind === "train" && dataset && { name: first.model, settings };
  const steps = {
    cancel: attempt(outlet, stop),
    again: draft && (() => editDraft(dataset.id, draft)),
    remove: async () => {
      if ((await deleteJob(id)) && !signal.aborted) location.replace(page("jobs"));
    },
  };
  let shown = {};

  function showNotes(job) {
    const can = draft ? retraining(dataset.id, draft, signal, isUnfinished(job) ? stop : null) : {};
    fill(notes, job.status === "failed" && failure(job.error, can), warnings(job.warnings, can));
  }

  async function show(job) {
    if (curve) curve.show(job, (await read("/history", { limit: 10_000 })).items);
    fill(state, progressOf(job), jobFigures(job));
    // The service answers again, so a cancel that failed during an outage is old news.
    if (lost.hasChildNodes() || Date.now() - askedAt > NOTICE_MS) fill(outlet);
    const hasChanged = job.status !== shown.status;
    if (hasChanged || job.warnings.length !== shown.warnings.length) showNotes(job);
    if (hasChanged && shown.status) announce(`The job's status is now: ${job.status}.`);
    shown = job;
    if (hasChanged) {
      fill(outlet);
      refill(actions, nextSteps(job, steps));
      if (job.status === "succeeded")
        await loadInto(results, () => resultsOf(job, settings, dataset, signal), signal);
    }
    return isUnfinished(job);
  }

  if (await show(first)) watch(async () => show(await read("")), REFRESH_MS, lost, signal);
  return h(
    "div.stack",
    heading(jobTitle(first), `Submitted ${moment(first.created_at)}`, actions),
    h("section.card.stack", state, lost, outlet, notes),
    results,
    curve?.element,
    settingsCard(first, settings, dataset),
  );
}
