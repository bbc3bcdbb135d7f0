// Sending a request, with its key, its timeout and its retries.

import { toJson, toParameters } from "./encoding.js";
import { EyefulError, errorOf, InvalidInputError, UnavailableError } from "./errors.js";

const LONGEST_PAUSE = 10; // seconds
const LARGEST_KEEPALIVE = 64 * 1024; // bytes; a limit of browsers

export interface Settings {
  /** The service's address, without `/v1`. In a browser it may be relative to the page. */
  url: string | URL;
  /** The operator's key or, in a browser, a user's token. A function is asked for each request, and so can renew it. */
  key?: string | (() => string | Promise<string>);
  /** The seconds to wait for an answer; 30 by default. */
  timeout?: number;
  /** How often a request is sent again after no answer, a 429 or a 5xx; 3 by default. */
  retries?: number;
  fetch?: typeof fetch;
}

export interface CallOptions {
  /** Ends the call and its retries, with the signal's reason. */
  signal?: AbortSignal;
}

export interface SendOptions extends CallOptions {
  /** Whether sending it twice does no harm. By default that holds only for a GET. */
  retry?: boolean;
  /** Lets the request outlive the page. */
  keepalive?: boolean;
}

export class Connection {
  readonly #url: string;
  readonly #key: Settings["key"];
  readonly #timeout: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor({ url, key, timeout = 30, retries = 3, fetch }: Settings) {
    this.#url = checkedAddress(url);
    this.#key = key;
    this.#timeout = timeout;
    this.#retries = retries;
    this.#fetch = (input, init) => (fetch ?? globalThis.fetch)(input, init);
  }

  async send(route: string, options: SendOptions & { query?: object; body?: unknown }): Promise<unknown> {
    const [method, path] = route.split(" ");
    const { query = {}, signal, keepalive, retry = method === "GET" } = options;
    const parameters = toParameters(query).toString();
    const url = `${this.#url}${path}${parameters && "?"}${parameters}`;
    const body = encoded(options.body);
    if (keepalive && body instanceof Blob && body.size > LARGEST_KEEPALIVE) {
      throw new InvalidInputError("keepalive: a closing page can send 64 KB at most; send some of these earlier");
    }
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#exchange(url, { method, body, keepalive, headers: await this.#headers() }, signal);
      } catch (error) {
        // A 429 is given before anything is done, so any request may be repeated after it.
        const repeats = error instanceof UnavailableError && (retry || error.status === 429);
        if (!repeats || attempt >= this.#retries) throw error;
        const backoff = (0.1 + 0.2 * Math.random()) * 2 ** attempt;
        const pause = Math.min(Math.max(backoff, error.retryAfter ?? 0), LONGEST_PAUSE);
        await unlessAborted(new Promise((resolve) => setTimeout(resolve, pause * 1000)), signal);
      }
    }
  }

  async #headers(): Promise<HeadersInit> {
    const key = typeof this.#key === "function" ? await this.#key() : this.#key;
    if (!key) return {};
    // Fetch would refuse it too, but would quote it in doing so.
    if (!/^[!-~]+$/.test(key)) {
      throw new InvalidInputError("the key has a space, a line break or a character that is not ASCII; remove it");
    }
    return { Authorization: `Bearer ${key}` };
  }

  async #exchange(url: string, init: RequestInit, signal?: AbortSignal): Promise<unknown> {
    const timeout = AbortSignal.timeout(Math.ceil(this.#timeout * 1000));
    try {
      const response = await this.#fetch(url, { ...init, signal: AbortSignal.any([timeout, signal ?? timeout]) });
      return await decoded(response);
    } catch (cause) {
      signal?.throwIfAborted();
      if (cause instanceof EyefulError) throw cause;
      if (timeout.aborted) {
        throw new UnavailableError(`${this.#url} gave no answer in ${this.#timeout} s; raise timeout`, { cause });
      }
      // A browser does not say whether the service is away or has refused the page's site.
      const remedy = globalThis.location ? "is Eyeful running, and with EYEFUL_API_KEY set?" : "is Eyeful running?";
      throw new UnavailableError(`${this.#url} does not answer (${rootCause(cause)}); ${remedy}`, { cause });
    }
  }
}

/** The promise's outcome, or the signal's reason if that comes first. */
export function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

function checkedAddress(given: string | URL): string {
  const page = globalThis.location?.href;
  const url = given && URL.canParse(given, page) ? new URL(given, page) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new InvalidInputError("url: give an address such as http://127.0.0.1:8000, with no user or password in it");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

function encoded(body: unknown): Blob | FormData | undefined {
  if (body === undefined || body instanceof Blob || body instanceof FormData) return body;
  return new Blob([toJson(body)], { type: "application/json" });
}

async function decoded(response: Response): Promise<unknown> {
  if (!response.ok) throw await errorOf(response);
  if (response.status === 204) return undefined;
  const type = response.headers.get("Content-Type")?.split(";")[0];
  if (type === "text/html") {
    await response.body?.cancel();
    throw new InvalidInputError("url: it answers with a web page; give the address of an Eyeful service", { response });
  }
  return type === "application/json" ? response.json() : response.blob();
}

function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootCause(error.cause) : error.message || error.name;
}
