import { Clock } from "./clock.js";
import { type CallOptions, Connection, type SendOptions, type Settings, unlessAborted } from "./connection.js";
import { toJson } from "./encoding.js";
import { InvalidInputError } from "./errors.js";
import type { Answer, Body, Parts, Query, Route } from "./routes.js";

const BATCH = 1000;

export type Interaction = Body<"POST /v1/interactions">["interactions"][number];
export type Rating = Body<"POST /v1/ratings">["ratings"][number];
export type NewImage = Body<"POST /v1/images">["images"][number];
export type Labels = Body<"PATCH /v1/images">["images"][number];
export type Id = Interaction["image"];

type Session = Body<"POST /v1/sessions">;
export type Search = Omit<Session, "candidates"> & { file?: Blob };
export type Reranking = Omit<Session, "candidates"> & { candidates: (Id | Candidate)[] };
export type Candidate = NonNullable<Session["candidates"]>[number];

export interface WriteOptions extends CallOptions {
  /** Resolves only once it is learned, so that the next read reflects it. */
  wait?: boolean;
}

export interface FeedbackOptions extends WriteOptions {
  /** For a page that is closing: one request leaves at once, outlives the page, and is not repeated if unanswered. */
  keepalive?: boolean;
}

type Timed = { time?: string | number | null };
type Request<R extends Route> = Parts<R> & SendOptions;

/** A client of one Eyeful service. Each write carries a time from the service's clock, so a retry changes nothing. */
export class Client {
  readonly #connection: Connection;
  readonly #clock = new Clock(async () => (await this.request("GET /v1/time")).time);

  constructor(settings: Settings) {
    this.#connection = new Connection(settings);
  }

  /** Any route, with its types. It adds no `time`, so only a GET is retried unless `retry` says that it is safe. */
  request<R extends Route>(route: R, ...[request]: object extends Parts<R> ? [Request<R>?] : [Request<R>]) {
    return this.#connection.send(route, request ?? {}) as Promise<Answer<R>>;
  }

  /** A key for a browser or a phone, good for one user. Ask for it on your server. */
  token(body: Body<"POST /v1/tokens">, options?: CallOptions) {
    return this.request("POST /v1/tokens", { ...options, body, retry: true });
  }

  /** Sends what users have done with images, and gives their number. */
  interact(interactions: Interaction | Interaction[], options?: FeedbackOptions) {
    return this.#add("POST /v1/interactions", "interactions", interactions, options);
  }

  /** Sends stars, and gives their number. */
  rate(ratings: Rating | Rating[], options?: FeedbackOptions) {
    return this.#add("POST /v1/ratings", "ratings", ratings, options);
  }

  /** Takes back one type of interaction, as when a like is undone, and leaves the others. */
  async deleteInteraction({ user, image, type }: Omit<Interaction, "time">, { wait, signal }: WriteOptions = {}) {
    const query = { user: asText(user), image: asText(image), type, time: await this.#now(signal), wait };
    await this.request("DELETE /v1/interactions", { query, signal, retry: true });
  }

  /** Takes back a user's rating of an image, and all their interactions with it. */
  async deleteRating({ user, image }: { user: Id; image: Id }, { wait, signal }: WriteOptions = {}) {
    const query = { user: asText(user), image: asText(image), time: await this.#now(signal), wait };
    await this.request("DELETE /v1/ratings", { query, signal, retry: true });
  }

  /** Moves what a visitor has done into the account that they have signed in to. */
  async mergeUsers(merge: Body<"POST /v1/users/merges">, { wait, signal }: WriteOptions = {}) {
    const body = { ...merge, time: merge.time ?? (await this.#now(signal)) };
    await this.request("POST /v1/users/merges", { body, query: { wait }, signal, retry: true });
  }

  /** All that is held on one person. Ask for it on your server. */
  exportUser(user: Id, options?: CallOptions) {
    return this.request("GET /v1/users/export", { ...options, query: { id: asText(user) } });
  }

  /** A page of a user's feed. Pass its `next` as `cursor` for the following one. */
  recommendations(body: Body<"POST /v1/recommendations"> = {}, options?: CallOptions) {
    return this.request("POST /v1/recommendations", { ...options, body, retry: true });
  }

  /** A page of the images with the most likes or high stars. */
  popular(body: Body<"POST /v1/popular"> = {}, options?: CallOptions) {
    return this.request("POST /v1/popular", { ...options, body, retry: true });
  }

  /** A page of what one image's likers and buyers also chose. */
  related(body: Body<"POST /v1/related">, options?: CallOptions) {
    return this.request("POST /v1/related", { ...options, body, retry: true });
  }

  /** A page of the images that are rising most against their own past. */
  trending(body: Body<"POST /v1/trending"> = {}, options?: CallOptions) {
    return this.request("POST /v1/trending", { ...options, body, retry: true });
  }

  /** The tastes that groups of users share, the largest first. */
  topics(query: Query<"GET /v1/topics"> = {}, options?: CallOptions) {
    return this.request("GET /v1/topics", { ...options, query });
  }

  /** A page of the users whose likeliest topic this is. Ask for it on your server. */
  topicUsers(query: Query<"GET /v1/topics/users">, options?: CallOptions) {
    return this.request("GET /v1/topics/users", { ...options, query });
  }

  /** More like one image. It stores nothing. */
  similar(body: Body<"POST /v1/similar">, options?: CallOptions) {
    return this.request("POST /v1/similar", { ...options, body, retry: true });
  }

  /** Opens a session, by a `text`, by one of a library `image`, a `vector` and a `file`, or by both. */
  async search({ file, ...search }: Search, options?: CallOptions) {
    const body = file ? form(file, search) : search;
    return this.request("POST /v1/sessions", { ...options, body, retry: true });
  }

  /** Opens a session that orders your own hits, given as ids or with their `relevance`. `text` is what was asked. */
  async rerank(reranking: Reranking, options?: CallOptions) {
    const candidates = reranking.candidates.map((each) => (typeof each === "object" ? each : { image: each }));
    return this.request("POST /v1/sessions", { ...options, body: { ...reranking, candidates }, retry: true });
  }

  /** A session's page after the one whose `next` is the `cursor`. It teaches nothing. */
  nextPage(query: Query<"GET /v1/sessions">, options?: CallOptions) {
    return this.request("GET /v1/sessions", { ...options, query });
  }

  /** Refines a session by what was picked or rejected, which also teaches later searches. */
  async select(selection: Body<"POST /v1/selections">, { wait, signal, keepalive }: FeedbackOptions = {}) {
    const body = keepalive ? selection : { ...selection, time: selection.time ?? (await this.#now(signal)) };
    return this.request("POST /v1/selections", { body, query: { wait }, signal, keepalive, retry: !keepalive });
  }

  /** A page of the library's images. Pass its `next` as `cursor` for the following one. */
  images(query: Query<"GET /v1/images"> = {}, options?: CallOptions) {
    return this.request("GET /v1/images", { ...options, query });
  }

  /** Adds or replaces images by their vectors. If `encoder` names what made them, a library with another refuses. */
  addImages(images: NewImage | NewImage[], { encoder, ...options }: WriteOptions & { encoder?: string } = {}) {
    return this.#add("POST /v1/images", "images", images, options, { encoder });
  }

  /** Changes images' tags and fields, or hides them. */
  labelImages(labels: Labels | Labels[], options?: WriteOptions) {
    return this.#add("PATCH /v1/images", "images", labels, options);
  }

  /** Adds an image file, which the service encodes and keeps. */
  async upload(id: Id, file: Blob, { wait, signal }: WriteOptions = {}) {
    if (id === undefined || id === null) throw new InvalidInputError("id: it is missing; give the image an id");
    const query = { id: asText(id), time: await this.#now(signal), wait };
    await this.request("POST /v1/images", { body: form(file), query, signal, retry: true });
  }

  /** Takes an image out of all answers. Its ratings count again if it comes back. */
  async deleteImage(id: Id, { wait, signal }: WriteOptions = {}) {
    const query = { id: asText(id), time: await this.#now(signal), wait };
    await this.request("DELETE /v1/images", { query, signal, retry: true });
  }

  /** An image as WebP. An `<img>` cannot send a token, so show this through `URL.createObjectURL`. */
  thumbnail(query: Query<"GET /v1/thumbnails">, options?: CallOptions) {
    return this.request("GET /v1/thumbnails", { ...options, query });
  }

  async #now(signal?: AbortSignal): Promise<number> {
    await unlessAborted(this.#clock.update(), signal);
    return this.#clock.stamp();
  }

  async #add(route: Route, name: string, given: Timed | Timed[], options: FeedbackOptions = {}, rest = {}) {
    const { wait, signal, keepalive } = options;
    const items = [given].flat();
    const send = (batch: Timed[]) => {
      const body = { ...rest, [name]: batch };
      return this.#connection.send(route, { body, query: { wait }, signal, keepalive, retry: !keepalive });
    };
    if (items.length === 0) return 0;
    if (keepalive) {
      // A closing page cannot wait to be told the time, so these take that of their arrival.
      await send(items);
      return items.length;
    }
    await unlessAborted(this.#clock.update(), signal);
    const timed = items.map((item) => ({ ...item, time: item.time ?? this.#clock.stamp() }));
    for (let start = 0; start < timed.length; start += BATCH) {
      await send(timed.slice(start, start + BATCH));
    }
    return items.length;
  }
}

/** An id for a URL. One that is missing stays so, for the service to refuse, and does not become "undefined". */
function asText(id: Id): string {
  return typeof id === "number" ? String(id) : id;
}

function form(file: Blob, options?: object): FormData {
  const body = new FormData();
  body.append("file", file, "upload");
  if (options) body.append("options", toJson(options));
  return body;
}
