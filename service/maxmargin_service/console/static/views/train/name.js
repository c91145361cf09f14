// The name of the model to train, and whether it is in use.
import { get, route } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { oneAtATime } from "../../lib/pacing.js";
import { field } from "../../parts/fields.js";
import { warnings } from "../../parts/notices.js";

const PATTERN = "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}";
const RULE =
  "A name is part of an address: up to 128 of the letters A to Z, digits, dots, dashes and underscores, starting with a letter or a digit.";

function suggestion({ name, id }) {
  const plain = name.split(".")[0].normalize("NFD").replace(/\p{M}/gu, "");
  const words = plain.match(/[A-Za-z0-9]+/g) ?? ["model", id.slice(0, 6)];
  return words.join("-").toLowerCase().slice(0, 64);
}

function takenNotice({ name, aliases, latest_version: latest }) {
  const effect = aliases.production
    ? `Clients keep version ${aliases.production} until you promote it.`
    : `Clients that ask for ${name} will get it at once, in place of version ${latest}.`;
  return { detail: `The name ${name} is taken, so this makes a new version of it. ${effect}` };
}

export function nameChooser(dataset, given, signal) {
  const taken = h("div", { role: "status" });
  const look = oneAtATime(async () => {
    const query = { containing: input.value, limit: 1000 };
    const found =
      input.validity.valid && (await get(route`models`, query, signal).catch(() => null));
    const model = found?.items?.find(({ name }) => name === query.containing);
    fill(taken, model && warnings([takenNotice(model)]));
  }, signal);
  const value = given ?? suggestion(dataset);
  const input = h("input", { required: true, pattern: PATTERN, title: RULE, value, oninput: look });
  look();
  return {
    element: [h("div.fields", field("Model name", input)), h("p.hint", RULE), taken],
    read: () => input.value,
  };
}
