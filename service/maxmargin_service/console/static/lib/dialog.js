import { h } from "./dom.js";

/**
 * Opens a form over the page, and resolves to whether it ended by `done()` and was not dismissed.
 * `build` takes { done, dismiss }, and gives the form's `onsubmit` and its `content`.
 */
export function openDialog(title, build) {
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
    const dialog = h("dialog.card", { "aria-label": title, onclose });
    const dismiss = () => dialog.close();
    const { onsubmit, content } = build({ done: () => dialog.close("done"), dismiss });
    dialog.append(h("form.stack", { onsubmit }, h("h2", title), content));
    addEventListener("hashchange", dismiss, { once: true }); // as by the browser's Back button
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Resolves to the value of the [value, text] that is chosen, or to null. */
export async function choose(title, content, choices, refusal = "Cancel") {
  let chosen = null;
  await openDialog(title, ({ done, dismiss }) => ({
    onsubmit: (event) => {
      event.preventDefault();
      chosen = event.submitter.value;
      done();
    },
    content: [
      content,
      h(
        "div.row",
        choices.map(([value, text], at) => h(at ? "button" : "button.primary", { value }, text)),
        h("button", { type: "button", autofocus: true, onclick: dismiss }, refusal),
      ),
    ],
  }));
  return chosen;
}
