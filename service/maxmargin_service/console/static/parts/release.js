// Who gets a new version, and the questions that come before callers are affected.
import { call, get, route } from "../lib/api.js";
import { choose } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { startJob } from "../lib/drafts.js";
import { remedyFor } from "../lib/remedies.js";

export const PRODUCTION = "production";
export const MAKES_VERSION = ["train", "update", "compress", "threshold"];

export const isUnfinished = (job) => job.status === "queued" || job.status === "running";
export const reasonsList = (reasons) =>
  h(
    "ul",
    reasons.map((reason) => h("li", remedyFor(reason).text)),
  );

/** Resolves to the summary of the model with this name, if there is one. */
export async function modelNamed(name, signal) {
  const { items } = await get(route`models`, { containing: name, limit: 1000 }, signal);
  return items.find((model) => model.name === name);
}

export async function unfinishedJobs(model, signal) {
  const find = (status) => get(route`jobs`, { model, status }, signal);
  const pages = await Promise.all(["queued", "running"].map(find));
  return pages.flatMap(({ items }) => items);
}

export function aliasRequest(name, alias, json) {
  return { method: "PUT", path: route`models/${name}/aliases/${alias}`, json };
}

/** Moves an alias, and asks first if that would harm its callers. Resolves to whether it moved. */
export async function moveAlias(request) {
  try {
    await call(request);
  } catch (error) {
    const { reasons } = error.notice ?? {};
    if (!reasons?.length) throw error;
    const choices = [["force", "Serve it all the same"]];
    if (!(await choose("This could harm its callers", reasonsList(reasons), choices))) return false;
    await call({ ...request, json: { ...request.json, force: true } });
  }
  return true;
}

/** Starts a job that makes a version. If callers would get that at once, it asks first. */
export async function startVersion(name, request, signal) {
  const model = await modelNamed(name, signal);
  if (model && !model.aliases[PRODUCTION]) {
    const { version } = model;
    const effect = `Clients that ask for ${name} would get it at once, in place of version ${version}, unless it is held. Or version ${version} can go into production, and stay until you promote another.`;
    const choices = [
      ["keep", `Keep serving version ${version}`],
      ["serve", "Serve the new one"],
    ];
    const chosen = await choose("Who gets the new version?", h("p", effect), choices);
    if (!chosen) return false;
    if (chosen === "keep") await call(aliasRequest(name, PRODUCTION, { version }));
  }
  await startJob(request, signal);
  return true;
}
