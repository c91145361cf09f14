// The API key. It is kept for this tab only, and is asked for when the service first wants one.
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";

const STORAGE_NAME = "maxmargin.key";
const button = document.getElementById("key");
let asking = null;

export function storedKey() {
  return sessionStorage.getItem(STORAGE_NAME);
}

function showButton({ isNeeded = false } = {}) {
  button.textContent = storedKey() ? "Forget key" : "Enter key";
  button.hidden = !(storedKey() || isNeeded);
}

export function setUpKeyButton() {
  showButton();
  button.addEventListener("click", async () => {
    if (storedKey()) sessionStorage.removeItem(STORAGE_NAME);
    else if (!(await askForKey())) return;
    location.reload();
  });
}

function keyForm(refusal, { done, dismiss }) {
  const input = h("input", { type: "password", required: true, pattern: " *[!-~][ -~]*" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(STORAGE_NAME, input.value.trim());
    done();
  };
  const content = [
    h("p.muted", "The console keeps it until you close this tab."),
    refusal && h("p.notice.bad", { role: "alert" }, refusal),
    h("label.field", "API key", input),
    h(
      "div.row",
      h("button.primary", "Continue"),
      h("button", { type: "button", onclick: dismiss }, "Not now"),
    ),
  ];
  return { onsubmit, content };
}

/**
 * Drops the stored key, and resolves to whether another was given. `refusal` says what was wrong
 * with it. Requests that wait together share one dialog.
 */
export function askForKey(refusal) {
  sessionStorage.removeItem(STORAGE_NAME);
  asking ??= openDialog("This service needs a key", (dialog) => keyForm(refusal, dialog)).finally(
    () => {
      asking = null;
      showButton({ isNeeded: true });
    },
  );
  return asking;
}
