import { h } from "../lib/dom.js";
import { curlFold } from "./curl.js";
import { card } from "./layout.js";
import { attempt } from "./notices.js";

/** A form that sends one request, and can show it as a curl command. */
export function requestForm({ control, verb, request, onSend }) {
  const [curl, outlet] = [curlFold(request), h("div")];
  const onsubmit = attempt(outlet, () => onSend(request()));
  const row = h("div.row.bottom", control, h("button", verb));
  return h("form.stack", { onsubmit, oninput: curl.refresh }, row, outlet, curl.element);
}

export const formCard = ({ title, lead, ...form }) => card(title, lead, requestForm(form));
