// The client against a real service, which tests/clients/test_js.py starts with the photos 0.png to 29.png.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, InvalidInputError, NotFoundError, RefusedError, UnavailableError } from "eyeful-client";

const { EYEFUL_URL: url, EYEFUL_API_KEY: key } = process.env;
const eyeful = new Client({ url, key });
const wait = { wait: true };
const ids = (page) => page.results.map((each) => each.image);

async function standing(user) {
  const { interactions } = await eyeful.request("GET /v1/interactions", { query: { user } });
  return Object.fromEntries(interactions.map((each) => [each.image, each.type]));
}

/** A client whose requests, but those for the time, go through `network`. */
function through(network, settings) {
  const send = (address, init) => (address.endsWith("/v1/time") ? fetch : network)(address, init);
  return new Client({ url, key, fetch: send, ...settings });
}

test("a feed leaves out what was liked, and its pages do not repeat", async () => {
  assert.equal(await eyeful.interact({ user: "ann", image: "1.png", type: "like" }, wait), 1);
  const first = await eyeful.recommendations({ user: "ann", n: 5 });
  const second = await eyeful.recommendations({ user: "ann", n: 5, cursor: first.next });
  assert.equal(new Set(["1.png", ...ids(first), ...ids(second)]).size, 11);
});

test("tags and fields filter rankings and the listing", async () => {
  const labels = [2, 3, 4].map((price) => ({ id: `${price}.png`, tags: ["a&b", "c"], fields: { price } }));
  await eyeful.labelImages(labels, wait);
  const where = { price: { $lt: 4 } };
  assert.deepEqual(ids(await eyeful.similar({ image: "0.png", where, fold: false })).sort(), ["2.png", "3.png"]);
  assert.deepEqual(ids(await eyeful.popular({ where })).sort(), ["2.png", "3.png"]);
  assert.equal(ids(await eyeful.trending({ where, cap: { tags: 1 } })).length, 1);
  const { images } = await eyeful.images({ where, tag: ["a&b", "c"], exclude: ["3.png"], cursor: null });
  assert.deepEqual([images.length, images[0].id], [1, "2.png"]);
});

test("a value that JSON would lose is refused", async () => {
  const where = { $or: [{ licence: undefined }] };
  await assert.rejects(eyeful.recommendations({ where }), /where\.\$or\.0\.licence: it is undefined/);
  await assert.rejects(eyeful.images({ where }), InvalidInputError);
  await assert.rejects(eyeful.labelImages({ id: "2.png", fields: { price: Number.NaN } }), /price: NaN/);
  await assert.rejects(eyeful.deleteRating({ image: "2.png" }), InvalidInputError);
  await assert.rejects(eyeful.upload(undefined, new Blob(["x"])), /id: it is missing/);
});

test("a search is refined, and a re-ranking stays among its hits", async () => {
  const { session, results } = await eyeful.search({ image: "5.png", user: "bo", n: 4 });
  const refined = await eyeful.select({ session, selected: [results[0].image], n: 3 }, wait);
  assert.equal(refined.results.length, 3);
  assert.ok(!ids(refined).includes(results[0].image));
  assert.deepEqual(ids(await eyeful.rerank({ candidates: ["7.png", "6.png"], taste: 0 })), ["7.png", "6.png"]);
  const candidates = [10, 7, 6].map((relevance) => ({ image: `${relevance}.png`, relevance }));
  const relevances = (await eyeful.rerank({ candidates, taste: 0 })).results.map((each) => each.relevance);
  assert.deepEqual(relevances, [1, 0.25, 0]);
});

test("images come as files or vectors, are searched by, and are deleted", async () => {
  const file = await eyeful.thumbnail({ id: "8.png" });
  assert.equal(file.type, "image/webp");
  assert.deepEqual(ids(await eyeful.search({ file, n: 1 })), ["8.png"]);
  const id = 'été/"a" & b?.webp';
  await eyeful.upload(id, file, wait);
  const [{ vector }] = (await eyeful.images({ id, vector: true })).images;
  await assert.rejects(eyeful.addImages({ id: 99, vector }, { encoder: "siglip" }), InvalidInputError);
  await eyeful.addImages({ id: 99, vector }, wait);
  assert.deepEqual(ids(await eyeful.similar({ image: id, n: 1, fold: false })), ["99"]);
  await Promise.all([eyeful.deleteImage(id, wait), eyeful.deleteImage(99, wait)]);
  await assert.rejects(eyeful.similar({ image: 99 }), NotFoundError);
});

test("a visitor's ratings move into their account", async () => {
  await eyeful.rate({ user: "anon-1", image: "9.png", rating: 1 });
  await eyeful.mergeUsers({ user: "anon-1", into: "cy" }, wait);
  assert.deepEqual(await standing("cy"), { "9.png": "like" });
});

test("a token acts for its user alone, and an error has the service's cause", async () => {
  const own = new Client({ url: `${url}/`, key: async () => (await eyeful.token({ user: "di" })).token });
  await own.interact({ user: "di", image: "1.png", type: "save" }, wait);
  assert.deepEqual(await standing("di"), { "1.png": "save" });
  const refusal = { name: "RefusedError", status: 403, message: /another user's/, requestId: /\w+/ };
  await assert.rejects(own.recommendations({ user: "ann" }), refusal);
  await assert.rejects(own.recommendations({ usr: "di" }), { name: "InvalidInputError", message: /`usr`/ });
  await assert.rejects(new Client({ url }).recommendations(), RefusedError);
});

test("a bad address or key is refused without being quoted", async () => {
  const quiet = (error) => error instanceof InvalidInputError && !error.message.includes("secret");
  for (const bad of [undefined, "localhost:8000", url.replace("//", "//me:secret@")]) {
    assert.throws(() => new Client({ url: bad }), quiet);
  }
  await assert.rejects(new Client({ url, key: "secret\n" }).recommendations(), quiet);
});

test("a long list is sent in batches", async () => {
  const sizes = [];
  const counting = through(async (address, init) => {
    sizes.push(JSON.parse(await init.body.text()).interactions.length);
    return fetch(address, init);
  });
  const shown = Array.from({ length: 1001 }, (_, image) => ({ user: "ed", image: `later/${image}`, type: "shown" }));
  assert.equal(await counting.interact(shown), 1001);
  assert.deepEqual(sizes, [1000, 1]);
});

test("a retry does not bring back a like that was undone meanwhile, even with a clock an hour behind", async (t) => {
  const now = Date.now;
  t.mock.method(Date, "now", () => now() - 3600_000);
  const like = { user: "flo", image: "1.png", type: "like" };
  let sent = 0;
  const losing = through(async (address, init) => {
    const response = await fetch(address, init);
    if (++sent > 1) return response;
    assert.deepEqual(await standing("flo"), { "1.png": "like" });
    await eyeful.deleteRating(like, wait);
    throw new TypeError("the answer was lost");
  });
  await losing.interact(like, wait);
  assert.deepEqual([sent, await standing("flo")], [2, {}]);
});

test("a write that is held up on its way does not replace a later one", async () => {
  const like = { user: "gus", image: "1.png", type: "like" };
  const start = performance.now();
  const overtaken = through(async (address, init) => {
    // Its time may be ahead by as long as the clock took to read.
    await new Promise((resolve) => setTimeout(resolve, performance.now() - start + 10));
    await eyeful.deleteRating(like, wait);
    return fetch(address, init);
  });
  await overtaken.interact(like, wait);
  assert.deepEqual(await standing("gus"), {});
});

test("a write without a time is sent again only after a 429", async () => {
  const like = { user: "hal", image: "1.png", type: "like" };
  for (const status of [503, 429]) {
    let sent = 0;
    const busy = through(async () => new Response(`${++sent}`, { status }), { retries: 1 });
    await assert.rejects(busy.request("POST /v1/interactions", { body: { interactions: [like] } }), UnavailableError);
    await assert.rejects(busy.interact(like, { keepalive: true }), { status });
    assert.equal(sent, status === 429 ? 4 : 2);
  }
  await assert.rejects(eyeful.interact(Array(2000).fill(like), { keepalive: true }), /64 KB/);
});

test("a call ends at its timeout, and when it is aborted between tries", async () => {
  const silence = (_, { signal }) =>
    new Promise((_, reject) => {
      const open = setTimeout(reject, 60_000);
      signal.onabort = () => reject(signal.reason, clearTimeout(open));
    });
  await assert.rejects(through(silence, { timeout: 0.01, retries: 0 }).recommendations(), /no answer in 0.01 s/);
  const stop = new AbortController();
  const busy = through(async () => {
    setTimeout(() => stop.abort());
    return new Response("", { status: 503, headers: { "Retry-After": "1" } });
  });
  await assert.rejects(busy.recommendations({}, { signal: stop.signal }), { name: "AbortError" });
});
