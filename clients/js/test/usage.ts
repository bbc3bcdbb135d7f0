// This is type-checked and never run. Each line under @ts-expect-error must fail the check.

import { Client, type Interaction, NotFoundError, type Schemas } from "eyeful-client";

const eyeful = new Client({ url: "http://127.0.0.1:8000", key: async () => "a token" });

const like: Interaction = { user: "ann", image: 7, type: "like" };
export const sent: number = await eyeful.interact([like], { keepalive: true });

const page = await eyeful.recommendations({ user: "ann", where: { price: { $lt: 20 } } });
export const first: Schemas["Recommendation"] = page.results[0];
export const following = await eyeful.recommendations({ user: "ann", cursor: page.next });
export const cheap = await eyeful.images({ where: { price: { $lt: 20 } } });

const { session } = await eyeful.rerank({ candidates: ["a", 7, { image: "b", relevance: 2 }], text: "sea" });
export const refined: string = (await eyeful.select({ session, selected: ["a"] })).results[0].image;
export const picture: Blob = await eyeful.thumbnail({ id: "a", size: "large" });

export const lag: number = (await eyeful.request("GET /v1/status")).lag;
export const scores = await eyeful.request("POST /v1/scores", { body: { user: "ann", images: ["a"] }, retry: true });
export const nothing: undefined = await eyeful.request("DELETE /v1/users", { query: { id: "ann" } });
export const digest: string = (await eyeful.request("PUT /v1/uploads", { body: picture })).digest;
export const status = (error: unknown) => error instanceof NotFoundError && error.status;

// @ts-expect-error: no such type of interaction
await eyeful.interact({ user: "ann", image: "a", type: "love" });
// @ts-expect-error: a misspelt field
await eyeful.recommendations({ usr: "ann" });
// @ts-expect-error: the image is missing
await eyeful.similar({ user: "ann" });
// @ts-expect-error: no such reason
export const never = first.why.reason === "sponsored";
// @ts-expect-error: no such route
await eyeful.request("PUT /v1/scores");
// @ts-expect-error: the query is missing
await eyeful.request("GET /v1/taste");
// @ts-expect-error: the body is missing
await eyeful.request("POST /v1/scores", {});
// @ts-expect-error: the route takes no body
await eyeful.request("GET /v1/status", { body: {} });
// @ts-expect-error: no such parameter
await eyeful.request("GET /v1/taste", { query: { user: "ann", count: 3 } });
// @ts-expect-error: the answer has no such field
(await eyeful.request("GET /v1/status")).pictures;
