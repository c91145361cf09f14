import { call, route, withQuery } from "../lib/api.js";
import { choose, openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { curlFold } from "./curl.js";
import { numeric } from "./layout.js";
import { attempt } from "./notices.js";

/** Asks first, and resolves to whether the thing is gone, as all of the deletions below do. */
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

/** The bare name serves version `served` now, and `next` once `name@selector` is gone. */
function effectOnClients(name, selector, served, next) {
  const clients = `Clients that ask for ${name}`;
  let effect = `${clients} will get version ${next} at once, in place of version ${served}.`;
  if (next === served) effect = `${clients} keep version ${served}.`;
  else if (next == null)
    effect = `No other version can be served, so clients that ask for ${name} will get an error.`;
  return `${effect} Those that ask for ${name}@${selector} will get an error.`;
}

export function removeAlias(name, alias, served, next) {
  const effect = effectOnClients(name, alias, served, next);
  const path = route`models/${name}/aliases/${alias}`;
  return confirmed(`Remove the alias ${alias}?`, effect, path, "Remove");
}

/** Says why something cannot be deleted, if it cannot, and resolves to whether that was so. */
export async function isKept(what, aliases, jobs) {
  const names = aliases.map(({ alias }) => alias).join(", ");
  const reasons = [
    names && `Clients reach it by the alias ${names}. Move or remove that first.`,
    jobs.length > 0 && "A job still needs it. Wait for its end, or cancel it.",
  ].filter(Boolean);
  if (reasons.length) await choose(`${what} is in use`, h("p", reasons.join(" ")), [], "Close");
  return reasons.length > 0;
}

export function deleteVersion(name, version, served, next) {
  const effect = effectOnClients(name, version, served, next);
  const path = route`models/${name}@${version}`;
  return confirmed(`Delete version ${version} of ${name}?`, effect, path);
}

export function deleteModel(name) {
  const consequence = `Every version goes, and clients that ask for ${name} will get an error. Scored files stay until their jobs are deleted.`;
  return confirmed(`Delete ${name}?`, consequence, withQuery(route`models/${name}`, { all: true }));
}

export function deleteDataset(id, name) {
  const consequence =
    "Models that were trained on it keep working, and scored files stay until their jobs are deleted.";
  return confirmed(`Delete ${name}?`, consequence, route`datasets/${id}`);
}

export function deleteJob(id) {
  const consequence = "Its result goes too, such as a scored file. Models and data sets stay.";
  return confirmed("Delete this job?", consequence, route`jobs/${id}`);
}

export function revokeKey(name) {
  const consequence = "Whatever uses it is refused within a second.";
  return confirmed(`Revoke the key ${name}?`, consequence, route`keys/${name}`, "Revoke");
}

/** The last column of a table. `what` names an item, and `remove` gives its click handler. */
export function deletionColumn(what, remove) {
  return numeric(h("span.unseen", "Deletion"), (item) => {
    const properties = { onclick: remove(item), "aria-label": `Delete ${what(item)}` };
    return h("button.quiet.danger", properties, "Delete");
  });
}
