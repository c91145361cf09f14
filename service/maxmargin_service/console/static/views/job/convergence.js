// The KKT violation over time, with a line for each fit.
import { axis, logAxis, plot, series } from "../../parts/chart.js";

const USUAL_TOLERANCE = 1e-3;
const NAMES = { search: "Candidates", fit: "Final fit" };
const SOLVING = ["fit", "validation", "search"]; // in a later stage, the last reading lingers

/** A fold's iterations count from 0, unless it began and ended between two readings. */
function beginsAnew(reading, last) {
  if (reading.stage !== last?.stage) return true;
  const hasJumped =
    last.kkt_violation < 10 * USUAL_TOLERANCE && reading.kkt_violation > 100 * last.kkt_violation;
  return reading.stage === "validation" && (reading.iterations < last.iterations || hasJumped);
}

/** Splits the readings into a list for each fit. The final fit ends in the stored model's violation. */
export function fitsOf(history) {
  const fits = [];
  for (const reading of history) {
    if (!(reading.kkt_violation > 0 && SOLVING.includes(reading.stage))) continue;
    const last = fits.at(-1)?.at(-1);
    if (reading.iterations === last?.iterations && reading.kkt_violation === last.kkt_violation)
      continue;
    if (beginsAnew(reading, last)) fits.push([]);
    fits.at(-1).push(reading);
  }
  const [final, end] = [fits.findLast(([{ stage }]) => stage === "fit"), history.at(-1)];
  if (final && end.stage === "done" && end.kkt_violation > 0) {
    const next = history[history.findLastIndex(({ stage }) => stage === "fit") + 1];
    final.push({ ...end, seconds: next.seconds });
  }
  return fits;
}

export function convergence(fits) {
  let nFolds = 0;
  const lines = fits.map((readings, at) => {
    const { stage } = readings[0];
    nFolds += stage === "validation";
    const data = readings.map(({ seconds, kkt_violation: y }) => ({ x: seconds, y }));
    const isCloud = stage === "search"; // whose readings are of many fits
    const style = { showLine: !isCloud, pointRadius: isCloud || data.length < 30 ? 3 : 0 };
    return series(at, NAMES[stage] ?? `Validation ${nFolds}`, data, style);
  });
  return plot(
    lines,
    axis("Seconds", { min: 0 }),
    logAxis("KKT violation", { suggestedMin: USUAL_TOLERANCE }),
  );
}
