import { call, route, withQuery } from "../lib/api.js";
import { openDialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { curlFold } from "./curl.js";
import { attempt } from "./states.js";

async function confirmed(question, consequence, path) {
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
        h("p", `${consequence} This cannot be undone.`),
        curlFold(() => request).element,
        outlet,
        h("div.row", h("button.primary.danger", "Delete"), keep),
      ],
    };
  });
  // Closing the dialog does not call back a request that is on its way.
  return sent?.then(
    () => true,
    () => false,
  );
}

/** Asks first, and resolves to whether it is gone. */
export function deleteVersion(name, version) {
  const consequence = `Clients that ask for ${name}@${version} will get an error.`;
  return confirmed(
    `Delete version ${version} of ${name}?`,
    consequence,
    route`models/${name}@${version}`,
  );
}

/** Asks first, and resolves to whether it is gone. */
export function deleteModel(name) {
  const consequence = `Every version goes, and clients that ask for ${name} will get an error.`;
  return confirmed(`Delete ${name}?`, consequence, withQuery(route`models/${name}`, { all: true }));
}

/** Asks first, and resolves to whether it is gone. */
export function deleteDataset(id, name) {
  const consequence = "Models that were trained on it keep working.";
  return confirmed(`Delete ${name}?`, consequence, route`datasets/${id}`);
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
