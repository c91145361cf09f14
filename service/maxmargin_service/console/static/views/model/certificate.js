// The optimality certificate, in plain words.
import { h } from "../../lib/dom.js";
import { counted, number, precise, prose } from "../../lib/format.js";
import { badge, card, figures } from "../../parts/layout.js";

const ENDINGS = {
  exact: "The answer was computed directly, so there was nothing to converge.",
  separated: "Every training row is on its right side, though not by the widest margin.",
  max_iter: "The solver used up its iterations before it converged.",
  time_limit: "The time limit came before the solver converged. This is the best model it had.",
  compressed: "This is a small copy of a fitted model, so it has no certificate of its own.",
  stalled: "The solver could get no further. Scaling the data, or a lower C, usually helps.",
};

function inWords({ stop_reason: reason, iterations, relative_gap: gap, approximate }) {
  const converged = `The solver met its tolerance after ${counted(iterations, "iteration")}.`;
  const bound = gap < 1e-6 ? "0.0001" : number(100 * gap, 2);
  return prose(
    reason === "tolerance" ? converged : ENDINGS[reason],
    gap != null &&
      `With these settings, no model can have a training objective more than ${bound}% better.`,
    approximate && gap != null && "This holds for the approximated kernel.",
  );
}

export function certificate(optimality) {
  const numbers = [
    ["Primal", optimality.primal, precise, "the objective reached"],
    ["Dual", optimality.dual, precise, "none can be lower"],
    ["KKT violation", optimality.kkt_violation, number, "0 at the optimum"],
  ].filter(([, value]) => value != null);
  const verdict = optimality.converged
    ? badge(optimality.stop_reason === "exact" ? "Exact" : "Converged", "good")
    : badge("Not converged", "warn");
  return card(
    "Certificate",
    "Whether the training problem was really solved.",
    optimality.converged != null && h("div.row", verdict),
    h("p", inWords(optimality) || "This model came without one."),
    numbers.length > 0 &&
      figures(...numbers.map(([name, value, format, note]) => [name, format(value), note])),
  );
}
