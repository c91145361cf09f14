import { call, route, withQuery } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { curlFold } from "./curl.js";
import { attempt } from "./notices.js";

async function confirmed(question, consequence, path, verb = "Delete") {
  const request = { method: "DELETE", path };
  let sent = null;
  await openDialog(question, ({ done, dismiss }) => {
    const outlet = h("div");
    const keep = h("button", { type: "button", autofocus: true, onclick: dismiss }, "Keep it");
    return {
      onsubmit: attempt(outlet, () => {
        sent = call(request);
        return sent.then(done);
      }),
      content: [
        h("p", consequence, verb === "Delete" && " This cannot be undone."),
        curlFold(() => request).element,
        outlet,
        h("div.row", h("button.primary.danger", verb), keep),
      ],
    };
  });
  // Closing the dialog does not call back a request that is on its way.
  return sent?.then(
    () => true,
    () => false,
  );
}

function moveOfTraffic(name, served, next) {
  if (next === served) return `Clients that ask for ${name} keep version ${served}.`;
  if (next == null)
    return `It is the last version, so clients that ask for ${name} will get an error.`;
  return `Clients that ask for ${name} will get version ${next} at once, in place of version ${served}.`;
}

/** Asks first, and resolves to whether it is gone. The bare name then serves `next`. */
export function removeAlias(name, alias, served, next) {
  const consequence = `${moveOfTraffic(name, served, next)} Those that ask for ${name}@${alias} will get an error.`;
  return confirmed(
    `Remove the alias ${alias}?`,
    consequence,
    route`models/${name}/aliases/${alias}`,
    "Remove",
  );
}

/** Likewise. */
export function deleteVersion(name, version, served, next) {
  const consequence = `${moveOfTraffic(name, served, next)} Those that ask for ${name}@${version} will get an error.`;
  return confirmed(
    `Delete version ${version} of ${name}?`,
    consequence,
    route`models/${name}@${version}`,
  );
}

/** Asks first, and resolves to whether it is gone. */
export function deleteModel(name) {
  const consequence = `Every version goes, and clients that ask for ${name} will get an error. Scored files stay until their jobs are deleted.`;
  return confirmed(`Delete ${name}?`, consequence, withQuery(route`models/${name}`, { all: true }));
}

/** Asks first, and resolves to whether it is gone. */
export function deleteDataset(id, name) {
  const consequence =
    "Models that were trained on it keep working, and scored files stay until their jobs are deleted.";
  return confirmed(`Delete ${name}?`, consequence, route`datasets/${id}`);
}

/** Asks first, and resolves to whether it is gone. */
export function deleteJob(id) {
  const consequence = "Its result goes too, such as a scored file. Models and data sets stay.";
  return confirmed("Delete this job?", consequence, route`jobs/${id}`);
}

/** The last column of a table. `what` names an item, and `remove` gives its click handler. */
export function deletionColumn(what, remove) {
  const show = (item) =>
    h(
      "button.quiet.danger",
      { onclick: remove(item), "aria-label": `Delete ${what(item)}` },
      "Delete",
    );
  return { title: h("span.unseen", "Deletion"), numeric: true, show };
}
