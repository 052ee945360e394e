// The server's API. Every failure is an Error with its `status`, and a message fit to show.

import { session } from "./session.js";

const UNREACHABLE = "The server does not answer. Check that `sandloop serve` is still running.";

/** `body` is a form, or anything else as JSON. The status of a server that is away is 0. */
export async function request(method, path, { body, headers, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof FormData);
  let response;
  try {
    response = await fetch(`v1/${path}`, {
      method,
      signal,
      body: isJson ? JSON.stringify(body) : body,
      headers: {
        Authorization: `Bearer ${session.token}`,
        ...(isJson && { "Content-Type": "application/json" }),
        ...headers,
      },
    });
  } catch (error) {
    throw signal?.aborted ? error : Object.assign(new Error(UNREACHABLE), { status: 0 });
  }
  if (response.ok) return response;
  if (response.status === 401) session.end({ wasRefused: true });
  const reply = await response.json().catch(() => null);
  const message = reply?.error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const json = async (response) => (response.status === 204 ? null : response.json());

export const api = {
  get: (path, options) => request("GET", path, options).then(json),
  post: (path, body) => request("POST", path, { body }).then(json),
  put: (path, body) => request("PUT", path, { body }).then(json),
  delete: (path) => request("DELETE", path).then(json),
};

/** A run's fields and uploads, as one request. */
export function formOf(fields, files) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const item of [value].flat()) if (item != null && item !== "") form.append(name, item);
  }
  for (const file of files) form.append("files", file);
  return form;
}

export const runFile = (run, name) =>
  `runs/${run}/files/${name.split("/").map(encodeURIComponent).join("/")}`;

/** It fires `change` when the list of runs may have. */
export const runList = new EventTarget();
export const runsChanged = () => runList.dispatchEvent(new Event("change"));
