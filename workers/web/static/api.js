// The public API, and the key that it may ask for.

export const connection = new EventTarget();

export function credential() {
  return localStorage.getItem("key");
}

export class Problem extends Error {
  /** A status of 0 means that the service did not answer. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }

  get passing() {
    return [0, 401, 429].includes(this.status) || this.status >= 500;
  }
}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return `v1/${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

export async function send(method, path, { query, body, signal } = {}) {
  const headers = credential() ? { Authorization: `Bearer ${credential()}` } : {};
  const content = body === undefined || body instanceof FormData ? body : JSON.stringify(body);
  const answer = await fetch(address(path, query), { method, headers, body: content, signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Problem(0, "Eyeful cannot be reached");
  });
  if (answer.ok) return answer;
  if (answer.status === 401) connection.dispatchEvent(new Event("locked"));
  throw new Problem(answer.status, (await answer.json().catch(() => ({}))).detail ?? answer.statusText);
}

export async function get(path, query, signal) {
  return (await send("GET", path, { query, signal })).json();
}

export async function post(path, body, signal) {
  return (await send("POST", path, { body, signal })).json();
}

/** Resolves once the change is learned, so that the next read shows it. */
export function write(method, path, body, query) {
  return send(method, path, { body, query: { ...query, wait: true } });
}
