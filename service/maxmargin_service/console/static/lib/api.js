import { askForKey, storedKey } from "./key.js";

const KEY_REFUSALS = new Map([
  ["unauthorized", "That key was not accepted."],
  ["forbidden", "That key may not do this. Enter one that may."],
]);

export class Problem extends Error {
  /** With no `status`, there was no answer at all. `notice` is the service's own account. */
  constructor(detail, status, notice = { detail }) {
    super(detail);
    Object.assign(this, { status, notice });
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

export const post = (path, json) => ({ method: "POST", path, json });

/** Stands in for `fetch`, which cannot tell how much of a body has been sent. */
function fetchWithProgress(path, { method, headers, body, signal }, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, path);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => resolve(new Response(request.response, { status: request.status }));
    request.onerror = () => reject(new TypeError("The upload broke off."));
    request.onabort = () => reject(signal.reason);
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** Resolves to the response if the request succeeds. It asks for a key as often as one is refused. */
async function send(request) {
  const { method = "GET", path, json, file, signal, onProgress, once } = request;
  const key = storedKey();
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  if (json) headers["Content-Type"] = "application/json";
  if (once) headers["Idempotency-Key"] = once;
  const body = json ? JSON.stringify(json) : file;
  const transport = onProgress ? fetchWithProgress : fetch;
  const response = await transport(path, { method, headers, body, signal }, onProgress).catch(
    (error) => {
      if (signal?.aborted) throw error;
      throw new Problem("The service does not answer. Check that it is running.");
    },
  );
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  signal?.throwIfAborted();
  if (KEY_REFUSALS.has(problem.code)) {
    if (key !== storedKey() || (await askForKey(key && KEY_REFUSALS.get(problem.code)))) {
      return send(request);
    }
    throw new Problem("This service needs an API key.", response.status);
  }
  const detail = problem.detail ?? `The service answered ${response.status}.`;
  throw new Problem(detail, response.status, { ...problem, detail });
}

export async function call(request) {
  const response = await send(request);
  return response.status === 204 ? null : response.json();
}

/** Saves the answer to a request under its `saveAs`. */
export async function download(request) {
  const href = URL.createObjectURL(await (await send(request)).blob());
  Object.assign(document.createElement("a"), { href, download: request.saveAs }).click();
  URL.revokeObjectURL(href);
}

/** Resolves to null if the service has no such thing to give. */
export function ifAny(promise) {
  return promise.catch((error) => {
    if (error instanceof Problem && [404, 409, 422].includes(error.status)) return null;
    throw error;
  });
}

export function get(path, query, signal) {
  return call({ path: withQuery(path, query), signal });
}
