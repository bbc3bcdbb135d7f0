// The public API, called with this tab's key.

import { account } from "./account.js";

/** Fires "locked" with the problem when the key is refused, "failed" in an outage, and "written" with the path. */
export const connection = new EventTarget();

export function credential() {
  return account.key;
}

export class Problem extends Error {
  /** A status of 0 means that the service did not answer. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  /** Whether the service is away or busy. */
  get outage() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }

  /** Whether the same request may work later. */
  get passing() {
    return this.outage || this.status === 401 || this.status >= 500;
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `v1/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

function announce(name, detail) {
  connection.dispatchEvent(new CustomEvent(name, { detail }));
}

/** `key` tries another key than the tab's. Its refusal does not lock the page. */
export async function send(method, path, { query, body, signal, key = account.key } = {}) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const content = body === undefined || body instanceof FormData ? body : JSON.stringify(body);
  const answer = await fetch(address(path, query), { method, headers, body: content, signal }).catch((error) => {
    if (error.name === "AbortError") throw error;
  });
  if (answer?.ok) return answer;
  const detail = answer ? (await answer.json().catch(() => ({}))).detail : "Eyeful cannot be reached";
  const problem = new Problem(answer?.status ?? 0, detail ?? `the service answered ${answer.status}`);
  if (problem.outage) announce("failed");
  if (problem.status === 401 && key === account.key) announce("locked", problem);
  throw problem;
}

export async function get(path, query, signal) {
  return (await send("GET", path, { query, signal })).json();
}

export async function post(path, body, signal) {
  return (await send("POST", path, { body, signal })).json();
}

/** Resolves once the change is learned, so that the next read shows it. Views that keep fresh then reload. */
export async function write(method, path, body, query) {
  const answer = await send(method, path, { body, query: { ...query, wait: true } });
  announce("written", path);
  return answer;
}
