// What can be made of versions: an export, a small copy, and a comparison.
import { download, post, route, withQuery } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { startJob } from "../../lib/drafts.js";
import { number } from "../../lib/format.js";
import { field, select } from "../../parts/fields.js";
import { fileChoice } from "../../parts/file-choice.js";
import { formCard, requestForm } from "../../parts/form-card.js";
import { card } from "../../parts/layout.js";
import { failure } from "../../parts/notices.js";
import { startVersion } from "../../parts/release.js";
import { hasAnswers } from "./score.js";

const FORMATS = {
  joblib: "joblib, for Python",
  maxmargin: "Maxmargin, for another service",
  onnx: "ONNX",
  libsvm: "LIBSVM",
};
const COMPRESSIBLE = ["svc", "nu_svc", "svr", "nu_svr", "one_class"];
const USUAL_VECTORS = 1000;

export function exportCard({ model, path }) {
  const format = select(FORMATS);
  return formCard({
    title: "Export this version",
    lead: "To use it elsewhere.",
    control: field("Format", format),
    verb: "Download",
    request: () => ({
      path: withQuery(`${path}/export`, { format: format.value }),
      saveAs: `${model.name}-${model.version}.${format.value}`,
    }),
    onSend: download,
  });
}

export function compressCard({ model, path, signal }) {
  const { type, kernel, solver, n_components: landmarks } = model.estimator;
  const count = (!model.compresses && landmarks) || model.n_support_vectors;
  const isKernelModel = COMPRESSIBLE.includes(type) && !["linear", "precomputed"].includes(kernel);
  if (!isKernelModel || solver === "sgd" || !model.settings || count < 2) return null;
  const value = Math.min(USUAL_VECTORS, Math.ceil(count / 4));
  const input = h("input", { type: "number", required: true, min: 1, max: count - 1, value });
  return formCard({
    title: "Make a smaller version",
    lead: `A prediction takes time for each of this version's ${number(count)} vectors. With fewer, it answers nearly alike. The copy becomes the newest version.`,
    control: field("Vectors to keep", input),
    verb: "Compress",
    request: () => post(`${path}/compress`, { n_vectors: input.valueAsNumber }),
    onSend: (request) => startVersion(model.name, request, signal),
  });
}

export async function compareCard({ model, signal }, versions) {
  const numbers = versions.map((item) => item.version);
  if (numbers.length < 2) return null;
  const rival = numbers.findLast((other) => other < model.version) ?? numbers[1];
  const form = (dataset) => {
    if (!hasAnswers(model, dataset))
      return failure(
        `This file lacks the answers${model.target ? `, in the column ${model.target}` : ""}.`,
      );
    const choices = numbers.map((version) => [version, `Version ${version}`]);
    const sides = [rival, model.version]
      .sort((a, b) => a - b)
      .map((value) => select(choices, { value }));
    return requestForm({
      control: [field("From", sides[0]), field("To", sides[1])],
      verb: "Compare",
      request: () =>
        post(route`models/${model.name}/compare`, {
          dataset: dataset.id,
          versions: sides.map((side) => Number(side.value)),
        }),
      onSend: (request) => startJob(request, signal),
    });
  };
  const lead = "On a file with known answers, which neither was trained on.";
  return card("Compare two versions", lead, await fileChoice(form, signal));
}
