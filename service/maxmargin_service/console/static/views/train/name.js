// The name of the model to train, and whether it is in use.
import { fill, h } from "../../lib/dom.js";
import { oneAtATime } from "../../lib/pacing.js";
import { field } from "../../parts/fields.js";
import { warnings } from "../../parts/notices.js";
import { MAKES_VERSION, modelNamed, PRODUCTION, unfinishedJobs } from "../../parts/release.js";

const PATTERN = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
const RULE =
  "A name is part of an address: up to 128 of the letters A to Z, digits, dots, dashes and underscores, starting with a letter or a digit.";

function suggestion({ name, id }) {
  const plain = name.split(".")[0].normalize("NFD").replace(/\p{M}/gu, "");
  const words = plain.match(/[A-Za-z0-9]+/g) ?? ["model", id.slice(0, 6)];
  return words.join("-").toLowerCase().slice(0, 64);
}

async function takenNotices(name, signal) {
  const [model, jobs] = await Promise.all([modelNamed(name, signal), unfinishedJobs(name, signal)]);
  const effect = model?.aliases[PRODUCTION]
    ? `Clients keep version ${model.version} until you promote it.`
    : `Clients that ask for ${name} will get it at once, unless it is held.`;
  const details = [
    model && `The name ${name} is taken, so this makes a new version of it. ${effect}`,
    jobs.some((job) => MAKES_VERSION.includes(job.kind)) &&
      `A job that has not ended is making a model named ${name}. Whichever ends last becomes its newest version. For a model of its own, choose another name.`,
  ];
  return details.filter(Boolean).map((detail) => ({ detail }));
}

export function nameChooser(dataset, given, signal) {
  const taken = h("div.stack", { role: "status" });
  const look = oneAtATime(async () => {
    const found = input.validity.valid ? takenNotices(input.value, signal).catch(() => []) : [];
    fill(taken, warnings(await found));
  }, signal);
  const value = given ?? suggestion(dataset);
  const input = h("input", { required: true, pattern: PATTERN, title: RULE, value, oninput: look });
  look();
  return {
    element: [h("div.fields", field("Model name", input)), h("p.hint", RULE), taken],
    read: () => input.value,
  };
}
