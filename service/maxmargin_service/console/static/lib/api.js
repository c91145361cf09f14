import { askForKey, storedKey } from "./key.js";

const KEY_REFUSALS = new Map([
  ["unauthorized", "That key was not accepted."],
  ["forbidden", "That key may only predict. The console needs a full one."],
]);

export class Problem extends Error {
  /** With no `status`, there was no answer at all. */
  constructor(detail, status) {
    super(detail);
    this.status = status;
  }

  get mayPass() {
    return this.status === undefined || this.status >= 500;
  }
}

/** A template tag for a path under /v1, which escapes what is put into it. */
export function route(texts, ...values) {
  const escaped = values.map((value) => encodeURIComponent(value).replaceAll("%40", "@"));
  return `v1/${String.raw(texts, ...escaped)}`;
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** The response to a request that succeeded. It asks for a key as often as one is refused. */
export async function send({ method = "GET", path, json, file, signal }) {
  const key = storedKey();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (json) headers["Content-Type"] = "application/json";
  const body = json ? JSON.stringify(json) : file;
  const response = await fetch(path, { method, headers, body, signal }).catch((error) => {
    if (signal?.aborted) throw error;
    throw new Problem("The service does not answer. Check that it is running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  signal?.throwIfAborted();
  if (KEY_REFUSALS.has(problem.code)) {
    if (key !== storedKey() || (await askForKey(key && KEY_REFUSALS.get(problem.code)))) {
      return send({ method, path, json, file, signal });
    }
    throw new Problem("This service needs an API key.", response.status);
  }
  throw new Problem(problem.detail ?? `The service answered ${response.status}.`, response.status);
}

export async function call(request) {
  const response = await send(request);
  return response.status === 204 ? null : response.json();
}

export function get(path, query, signal) {
  return call({ path: withQuery(path, query), signal });
}
