// The API key. It is kept for this tab only, and is asked for when the service first wants one.
import { h } from "./dom.js";

const STORAGE_NAME = "maxmargin.key";
const button = document.getElementById("key");
let asking = null;

export function storedKey() {
  return sessionStorage.getItem(STORAGE_NAME);
}

export function setUpKeyButton() {
  button.hidden = !storedKey();
  button.addEventListener("click", () => {
    sessionStorage.removeItem(STORAGE_NAME);
    location.reload();
  });
}

/** Resolves to whether a key was given. Requests that wait together share one dialog. */
export function askForKey(wasRefused) {
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", required: true, pattern: "[ -~]+" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORAGE_NAME, input.value.trim());
      button.hidden = false;
      dialog.close("given");
    };
    const onclose = () => {
      asking = null;
      dialog.remove();
      resolve(dialog.returnValue === "given");
    };
    const dialog = h(
      "dialog.card",
      { "aria-label": "Enter an API key", onclose },
      h(
        "form.stack",
        { onsubmit },
        h("h2", "Enter an API key"),
        h("p.muted", "This service needs one. It is kept until you close this tab."),
        wasRefused && h("p.notice.bad", { role: "alert" }, "That key was not accepted."),
        h("label.field", "API key", input),
        h(
          "div.row",
          h("button.primary", "Continue"),
          h("button", { type: "button", onclick: () => dialog.close() }, "Not now"),
        ),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
