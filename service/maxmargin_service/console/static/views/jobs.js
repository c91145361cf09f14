import { get, route } from "../lib/api.js";
import { h, page } from "../lib/dom.js";
import { duration, moment, percent, timeLeft } from "../lib/format.js";
import { badge, clipped, heading, numeric, pageLink } from "../parts/layout.js";
import { pagedTable } from "../parts/paging.js";
import { empty, watch } from "../parts/states.js";

const REFRESH_MS = 2000;
const STATUSES = {
  queued: ["Queued"],
  running: ["Running", "busy"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled"],
};
const KINDS = {
  train: "Train",
  update: "Update",
  evaluate: "Evaluate",
  score: "Score a file with",
  label_errors: "Check the labels of",
  compare: "Compare versions of",
  compress: "Compress",
  threshold: "Change the threshold of",
};

export const statusBadge = (job) => badge(...STATUSES[job.status]);
export const jobTitle = (job) => `${KINDS[job.kind] ?? job.kind} ${job.model}`;

function outcome(job) {
  const { fraction, seconds_left: left } = job.progress;
  if (job.status === "running") return [percent(fraction), left != null && `, ${timeLeft(left)}`];
  if (job.status === "failed") return clipped(job.error.cause ?? job.error.detail);
  const href = page("models", job.model, job.version);
  return job.status === "succeeded" && h("a", { href, "data-key": href }, `Version ${job.version}`);
}

const COLUMNS = [
  { title: "Job", show: (job) => pageLink(jobTitle(job), ["jobs", job.id], { title: job.model }) },
  { title: "Status", show: statusBadge },
  { title: "Outcome", show: outcome },
  numeric("Fit time", (job) => duration(job.fit_seconds)),
  { title: "Submitted", show: (job) => moment(job.created_at) },
];

export async function jobsView(signal) {
  const start = h("a.button.primary", { href: page("train") }, "Train a model");
  const list = await pagedTable({
    label: "Jobs",
    columns: COLUMNS,
    fetchPage: (place) => get(route`jobs`, place, signal),
    instead: empty("No jobs yet", "Each training run is listed here, with its progress.", start),
    signal,
  });
  const outlet = h("div");
  watch(list.refresh, REFRESH_MS, outlet, signal);
  return h(
    "div.stack",
    heading("Jobs", "Training runs in the background, so you can leave and come back."),
    outlet,
    h("section.card", list),
  );
}
