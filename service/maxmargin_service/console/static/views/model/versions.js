import { get, route } from "../../lib/api.js";
import { announce, fill, h, page, refill } from "../../lib/dom.js";
import { METRIC_NAMES, metric, moment, number, percent } from "../../lib/format.js";
import { describeEstimator } from "../../lib/methods.js";
import {
  deleteModel,
  deleteVersion,
  deletionColumn,
  isKept,
  removeAlias,
} from "../../parts/deletion.js";
import { field } from "../../parts/fields.js";
import { formCard } from "../../parts/form-card.js";
import { badge, card, clipped, numeric, table } from "../../parts/layout.js";
import { attempt } from "../../parts/notices.js";
import { aliasRequest, moveAlias, PRODUCTION, unfinishedJobs } from "../../parts/release.js";
import { compareCard, compressCard, exportCard } from "./derived.js";
import { historyFold, trafficCard } from "./traffic.js";

export const aliasBadge = (content) => badge(content, "busy");

const newestUnheld = (versions) => versions.findLast(({ held }) => !held.length)?.version;

/** The number of the version that the bare name means. */
function servedOf(versions) {
  return (
    versions.find((item) => item.aliases.includes(PRODUCTION))?.version ?? newestUnheld(versions)
  );
}

function roleBadges({ version, held }, aliases) {
  const roles = aliases.flatMap(({ alias, canary, shadow }) => [
    canary?.version === version && badge(`Canary of ${alias}: ${percent(canary.share)}`),
    shadow === version && badge(`Shadow of ${alias}`),
  ]);
  return [held.length > 0 && badge("Held", "warn"), roles];
}

function scoreOf({ validation_score: found, compresses, adjusts, threshold }) {
  if (adjusts) return `Version ${adjusts} at the threshold ${number(threshold)}`;
  if (compresses) return `A copy of version ${compresses}`;
  return found ? `${metric(found.metric, found.value)} ${METRIC_NAMES[found.metric]}` : "–";
}

function versionsTable(model, versions, aliases, { act, remove, unalias }) {
  const live = versions.find((item) => item.aliases.includes(PRODUCTION))?.version;
  // A row's controls share a key, so the focus stays in the row when one of them goes.
  const control = (selector, text, version, label, onclick) =>
    h(selector, { onclick, "data-key": version, "aria-label": label }, text);
  const promote = ({ version }) => {
    if (version === live) return null;
    const text = version < live ? "Roll back" : "Promote";
    const onclick = act(
      aliasRequest(model.name, PRODUCTION, { version }),
      `Version ${version} is in production.`,
    );
    return control("button", text, version, `${text} version ${version}`, onclick);
  };
  const alias = (name, version) => {
    const label = `Remove the alias ${name}`;
    return aliasBadge([name, control("button.remove", "×", version, label, unalias(name))]);
  };
  const link = ({ version }) => {
    const href = page("models", model.name, version);
    const ariaCurrent = version === model.version ? "true" : null;
    return h("a", { href, "data-key": version, ariaCurrent }, `Version ${version}`);
  };
  const columns = [
    { title: "Version", show: link },
    {
      title: "Aliases",
      show: (item) =>
        h(
          "div.row.tight",
          item.version === servedOf(versions) && badge("Served", "good"),
          roleBadges(item, aliases),
          item.aliases.map((name) => alias(name, item.version)),
        ),
    },
    { title: "Production", show: promote },
    { title: "Score", show: scoreOf },
    { title: "Method", show: (item) => clipped(describeEstimator(item.estimator)) },
    numeric("Vectors", (item) => number(item.n_support_vectors)),
    { title: "Created", show: (item) => moment(item.created_at) },
    deletionColumn((item) => `version ${item.version}`, remove),
  ];
  return table("Versions", columns, versions.toReversed());
}

export async function versionsTab(context) {
  const { model, signal } = context;
  const [list, outlet, traffic] = [h("div.stack"), h("div"), h("div")];
  let [versions, pointers, moves] = [[], [], []];

  async function look() {
    const all = async (part) =>
      (await get(route`models/${model.name}/${part}`, { limit: 10_000 }, signal)).items;
    [versions, pointers, moves] = await Promise.all(["versions", "aliases", "history"].map(all));
  }

  async function refresh() {
    await look();
    const production = pointers.find(({ alias }) => alias === PRODUCTION);
    const apply = (request) => change(request, "The traffic is set.");
    refill(
      list,
      versionsTable(model, versions, pointers, { act, remove, unalias }),
      historyFold(moves),
    );
    refill(traffic, trafficCard(model.name, versions, servedOf(versions), production, apply));
  }

  async function change(request, news) {
    if (request && !(await moveAlias(request))) return;
    await refresh();
    const aliases = versions.find((item) => item.version === model.version)?.aliases ?? [];
    fill(document.getElementById("aliases"), aliases.map(aliasBadge));
    announce(news);
  }

  // It replaces this address, so that Back does not lead to what was deleted.
  const leaveFor = (...parts) => signal.aborted || location.replace(page("models", ...parts));
  const act = (request, news) => attempt(outlet, () => change(request, news));
  // Each first looks again, since what clients get may have changed since the page was loaded.
  const unalias = (alias) =>
    attempt(outlet, async () => {
      await look();
      const next = alias === PRODUCTION ? newestUnheld(versions) : servedOf(versions);
      if (await removeAlias(model.name, alias, servedOf(versions), next))
        await change(null, `Removed ${alias}.`);
    });
  const remove = ({ version }) =>
    attempt(outlet, async () => {
      await look();
      const uses = pointers.filter((one) =>
        [one.version, one.canary?.version, one.shadow].includes(version),
      );
      const jobs = (await unfinishedJobs(model.name, signal)).filter(
        (job) => job.version === version,
      );
      if (await isKept(`Version ${version}`, uses, jobs)) return;
      const next = servedOf(versions.filter((item) => item.version !== version));
      if (!(await deleteVersion(model.name, version, servedOf(versions), next))) return;
      const newest = versions.findLast((item) => item.version !== version);
      if (!newest) leaveFor();
      else if (version === model.version) leaveFor(model.name, newest.version, "versions");
      else await refresh();
      announce(`Deleted version ${version}.`);
    });
  const removeAll = attempt(outlet, async () => {
    await look();
    const jobs = await unfinishedJobs(model.name, signal);
    if (!(await isKept(model.name, pointers, jobs)) && (await deleteModel(model.name))) leaveFor();
  });
  await refresh();
  const name = h("input", { required: true, placeholder: "staging" });
  const aliasCard = formCard({
    title: "Give this version an alias",
    lead: `Clients can then ask for it by that, as in ${model.name}@staging.`,
    control: field("Alias", name),
    verb: "Set the alias",
    request: () =>
      aliasRequest(model.name, name.value || name.placeholder, { version: model.version }),
    onSend: (request) => change(request, "The alias is set."),
  });
  const lead = `Clients that ask for ${model.name} get the production version, or else the newest that is not held.`;
  const foot = h("div.row.end", h("button.danger", { onclick: removeAll }, "Delete the model"));
  return [
    card("Versions", lead, outlet, list, foot),
    traffic,
    h("div.cards.narrow", aliasCard, exportCard(context), compressCard(context)),
    await compareCard(context, versions),
  ];
}
