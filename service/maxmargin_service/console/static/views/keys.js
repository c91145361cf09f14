import { call, get, post, route } from "../lib/api.js";
import { announce, fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { revokeKey } from "../parts/deletion.js";
import { field, select } from "../parts/fields.js";
import { requestForm } from "../parts/form-card.js";
import { card, clipped, heading, numeric } from "../parts/layout.js";
import { attempt, warnings } from "../parts/notices.js";
import { pagedTable } from "../parts/paging.js";

const ROLES = { predict: "Predict", read: "Predict and read", admin: "Do everything" };
const IS_OPEN = "This service also answers requests with no key, until its operator gives it one.";

function keyForm(onMade) {
  const name = h("input", { required: true, pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,127}" });
  const [role, models] = [select(ROLES), h("input", { placeholder: "All" })];
  const chosen = () => models.value.match(/[^\s,]+/g) ?? undefined;
  return requestForm({
    control: [
      field("Name", name),
      field("It may", role),
      field("Models", models, "Commas between"),
    ],
    verb: "Make the key",
    request: () => post(route`keys`, { name: name.value, role: role.value, models: chosen() }),
    onSend: async (request) => onMade(await call(request)),
  });
}

export async function keysView(signal) {
  const [outlet, made] = [h("div"), h("div.stack", { role: "status" })];
  const revoke = ({ name }) => {
    const onclick = attempt(outlet, async () => {
      if (!(await revokeKey(name))) return;
      fill(made);
      await list.refresh();
      announce(`Revoked ${name}.`);
    });
    return h("button.quiet.danger", { onclick, "aria-label": `Revoke ${name}` }, "Revoke");
  };
  const list = await pagedTable({
    label: "Keys",
    columns: [
      { title: "Name", show: (key) => clipped(key.name) },
      { title: "It may", show: (key) => ROLES[key.role] },
      { title: "Models", show: (key) => clipped(key.models?.join(", ") ?? "All") },
      { title: "Made", show: (key) => moment(key.created_at) },
      numeric(h("span.unseen", "Revocation"), revoke),
    ],
    fetchPage: (place) => get(route`keys`, place, signal),
    instead: h("p.muted", "There are none yet."),
    signal,
  });
  const form = keyForm(async ({ name, key, warnings: notices }) => {
    const notes = warnings(notices.map(() => ({ detail: IS_OPEN })));
    fill(made, h("p", `Copy the key ${name} now. It is not shown again.`), h("pre", key), notes);
    await list.refresh();
  });
  return h(
    "div.stack",
    heading("Keys", "Give each client a key of its own, so that you can revoke it alone."),
    card("A new key", null, form, made),
    card("Named keys", null, outlet, list),
  );
}
