import { call, get, route } from "../lib/api.js";
import { announce, fill, h, page, refill } from "../lib/dom.js";
import { duration, moment, number, percent } from "../lib/format.js";
import { axis, chart, logAxis, plot, series } from "../parts/chart.js";
import { card, figures, heading } from "../parts/layout.js";
import { attempt, empty, failure, warnings, watch } from "../parts/states.js";
import { isUnfinished, jobTitle, statusBadge } from "./jobs.js";

const REFRESH_MS = 400;
const USUAL_TOLERANCE = 1e-3;
const STAGES = {
  queued: "Waiting for a worker",
  prepare: "Preparing the data",
  embed: "Embedding the texts",
  search: "Searching",
  fit: "Fitting",
  validation: "Validating",
  metrics: "Scoring",
  store: "Storing the model",
  done: "Done",
};
const SOLVING = ["fit", "validation", "search"]; // in a later stage, the last reading lingers
const stageName = (stage) => STAGES[stage] ?? stage;

function convergence(readings) {
  const stages = [...new Set(readings.map((reading) => reading.stage))];
  const lines = stages.map((stage, at) => {
    const ofStage = readings.filter((reading) => reading.stage === stage);
    const data = ofStage.map((reading) => ({ x: reading.seconds, y: reading.kkt_violation }));
    return series(at, stageName(stage), data, { pointRadius: ofStage.length < 30 ? 3 : 0 });
  });
  return plot(
    lines,
    axis("Seconds", { min: 0 }),
    logAxis("KKT violation", { suggestedMin: USUAL_TOLERANCE }),
  );
}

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

function nextStep(job, cancel) {
  const link = (text, ...parts) =>
    h("a.button.primary", { href: page(...parts), "data-key": "next" }, text);
  if (isUnfinished(job))
    return h("button", { onclick: cancel, "data-key": "next" }, "Cancel the job");
  if (job.status === "succeeded") return link("Open the model", "models", job.model, job.version);
  return job.kind === "train" && job.dataset && link("Set up another run", "train", job.dataset);
}

export async function jobView(signal, id) {
  const [state, action, notes, outlet] = [h("div.stack"), h("div"), h("div.stack"), h("div")];
  const curve = h(
    "div",
    empty("Waiting for the solver", "The curve starts with its first readings."),
  );
  const lead =
    "The KKT violation says how far the solver is from the optimum. It stops when that is under the tolerance.";
  const curveCard = card("Convergence", lead, curve);
  let [readings, status] = [[], null];
  const box = chart("The KKT violation over time", () => convergence(readings));
  const cancel = attempt(outlet, () => call({ method: "POST", path: route`jobs/${id}/cancel` }));

  function showStatus(job) {
    if (status) announce(`The job's status is now: ${job.status}.`);
    status = job.status;
    refill(action, nextStep(job, cancel));
    fill(notes, status === "failed" && failure(job.error.detail), warnings(job.warnings));
  }

  function showCurve(job) {
    curveCard.hidden = readings.length < 2 && !isUnfinished(job);
    if (readings.length < 2) return;
    if (box.parentNode) box.redraw();
    else fill(curve, box);
  }

  async function update() {
    const job = await get(route`jobs/${id}`, {}, signal);
    const history = await get(route`jobs/${id}/history`, { limit: 10_000 }, signal);
    readings = history.items.filter(
      (reading) => reading.kkt_violation > 0 && SOLVING.includes(reading.stage),
    );
    const { stage, fraction } = job.progress;
    const doing = isUnfinished(job) && [
      stageName(stage),
      fraction > 0 && ` · ${percent(fraction)}`,
    ];
    const bar = doing && h("progress", { value: fraction, "aria-label": "Progress" });
    fill(state, h("div.row", statusBadge(job), doing), bar, jobFigures(job));
    if (job.status !== status) showStatus(job);
    showCurve(job);
    return job;
  }

  const [first, lost] = [await update(), h("div")];
  if (isUnfinished(first))
    watch(async () => isUnfinished(await update()), REFRESH_MS, lost, signal);
  return h(
    "div.stack",
    heading(jobTitle(first), `Submitted ${moment(first.created_at)}`, action),
    h("section.card.stack", state, lost, outlet, notes),
    curveCard,
  );
}
