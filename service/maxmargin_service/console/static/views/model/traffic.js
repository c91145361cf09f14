// The canary, the shadow and the log of the production alias, and the moves of all aliases.
import { h } from "../../lib/dom.js";
import { moment, percent, prose } from "../../lib/format.js";
import { checkbox, field, select } from "../../parts/fields.js";
import { formCard } from "../../parts/form-card.js";
import { fold, table } from "../../parts/layout.js";
import { aliasRequest, PRODUCTION } from "../../parts/release.js";

const USUAL_SHARE = 0.1;

/** `served` is the version that the bare name means, and `alias` that of production, if any. */
export function trafficCard(name, versions, served, alias, onSend) {
  if (served == null) return null;
  const others = versions.filter(({ version }) => version !== served).toReversed();
  const choices = [["", "None"], ...others.map(({ version }) => [version, `Version ${version}`])];
  const [canary, shadow] = [alias?.canary?.version, alias?.shadow].map((value) =>
    select(choices, { value: value ?? "" }),
  );
  const value = Number((100 * (alias?.canary?.share ?? USUAL_SHARE)).toPrecision(12));
  const share = h("input", {
    type: "number",
    required: true,
    min: 0,
    max: 100,
    step: "any",
    value,
  });
  const log = checkbox("Log the predictions", { checked: alias?.log });
  const target = () => ({
    version: served,
    canary: canary.value ? { version: Number(canary.value), share: share.value / 100 } : undefined,
    shadow: Number(shadow.value) || undefined,
    log: log.firstChild.checked,
  });
  return formCard({
    title: "Traffic",
    lead: prose(
      `Version ${served} answers the clients that ask for ${name}.`,
      "A canary answers a share of them in its place. A shadow predicts too, unseen.",
      !alias && `Applying this puts version ${served} into production.`,
    ),
    control: [
      field("Canary", canary),
      field("Its share", share, "%"),
      field("Shadow", shadow),
      log,
    ],
    verb: "Apply",
    request: () => aliasRequest(name, PRODUCTION, target()),
    onSend,
  });
}

function describeMove({ from_version: from, to_version: to, canary, shadow, log, overridden }) {
  const parts = [
    to == null ? "Removed" : `Version ${to}${from && from !== to ? `, after ${from}` : ""}`,
    canary && `${percent(canary.share)} to version ${canary.version}`,
    shadow && `version ${shadow} as a shadow`,
    log && "logged",
    overridden.length > 0 && "against advice",
  ];
  return parts.filter(Boolean).join(" · ");
}

export function historyFold(moves) {
  const columns = [
    { title: "When", show: (move) => moment(move.created_at) },
    { title: "Alias", show: (move) => move.alias },
    { title: "Move", show: describeMove },
    { title: "Key", show: (move) => move.key ?? "–" },
  ];
  return moves.length > 0 && fold("History", table("History", columns, moves.toReversed()));
}
