import { ifAny } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { card } from "../../parts/layout.js";
import { warnings } from "../../parts/notices.js";
import { agreementCard, classCards, groupsCard, scoresTable } from "../../parts/scores.js";
import { certificate } from "./certificate.js";
import { importanceCard, verdictCard } from "./verdict.js";

const N_TOP_COLUMNS = 8;

function validationNote(validation) {
  if (!validation) return "This model was not validated, so its scores flatter it.";
  const how = {
    folds: `${validation.folds} folds`,
    holdout: `a hold-out of ${counted(validation.n_rows, "row")}`,
    dataset: "a second data set",
  }[validation.method];
  const caveat = validation.optimistic
    ? " A search chose by these scores, so they are optimistic."
    : "";
  const groups = validation.group ? `, grouped by ${validation.group}` : "";
  const times = validation.time ? `, later by ${validation.time}` : "";
  return `Validated on ${how}${groups}${times}: rows that the fit did not see.${caveat}`;
}

function scoresCard({ training, validation }) {
  const sides = [
    validation && ["Validation", validation],
    training && [training.sampled ? "Training (a sample)" : "Training", training],
  ].filter(Boolean);
  return sides.length > 0 && card("Scores", validationNote(validation), scoresTable(sides));
}

export async function overviewTab({ model, read, can }) {
  const metrics = await read("metrics");
  const hasImportance = metrics.baselines || metrics.compression;
  const importance = hasImportance && (await ifAny(read("importance", { limit: N_TOP_COLUMNS })));
  const source = metrics.validation ? "validation" : "training";
  const verdict = metrics.compression
    ? agreementCard(metrics.compression)
    : verdictCard(model, metrics);
  return [
    h("div.cards", verdict, importance && importanceCard(importance)),
    warnings(
      model.warnings.filter(({ code }) => code !== "version_held"),
      can,
    ),
    h("div.cards", scoresCard(metrics), certificate(model.optimality)),
    classCards(metrics[source] ?? {}, source),
    groupsCard(metrics.groups, source),
  ];
}
