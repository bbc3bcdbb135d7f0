// The user's own ratings: those that the service has, with those given here laid over them.

import { get } from "./api.js";
import { onChange } from "./changes.js";
import { h, icon, put } from "./dom.js";
import { user } from "./library.js";
import { enqueue, outbox, unsent } from "./outbox.js";
import { figure, isLikes, spoken } from "./stars.js";

const ratings = new EventTarget();
let stored = new Map();
/** What the service has learned from this tab since the listing was last asked for. */
let learned = new Map();
let waiting = new Map();
let loading = null;

/** The user's rating of an image, or `null`. */
export function ratingOf(image) {
  return waiting.has(image) ? waiting.get(image) : (stored.get(image) ?? null);
}

/** Gives a rating, or with `null` takes it back. It shows at once, and this resolves when sending has been tried. */
export function rate(image, rating) {
  return enqueue(image, rating);
}

/** Calls the listener whenever `ratingOf` may answer differently. */
export function onRatings(signal, listener) {
  ratings.addEventListener("changed", listener, { signal });
}

/** Resolves once `ratingOf` knows all the ratings. From then on they keep up to date. */
export function loadRatings() {
  loading ??= load().then(
    () => onChange(new AbortController().signal, load, ["ratings"]),
    (error) => {
      loading = null;
      throw error;
    },
  );
  return loading;
}

/** A badge that shows the user's rating of an image, and follows it. Every grid's tiles have one. */
export function myRating(image) {
  return drawBadge(h("span.mine", { role: "img", "data-rated": image }));
}

function drawBadge(badge) {
  const rating = ratingOf(badge.dataset.rated);
  const label = rating === null ? null : `Your rating: ${spoken(rating)}`;
  badge.hidden = rating === null;
  if (label === badge.ariaLabel) return badge;
  badge.ariaLabel = label;
  if (rating === null) return put(badge);
  return isLikes() ? put(badge, icon(rating ? "heart" : "cross")) : put(badge, icon("star"), Number(figure(rating)));
}

function announce() {
  waiting = unsent();
  for (const badge of document.querySelectorAll("[data-rated]")) drawBadge(badge);
  ratings.dispatchEvent(new Event("changed"));
}

async function load() {
  const listed = new Map();
  learned = new Map();
  for (let cursor; cursor !== null; ) {
    const page = await get("ratings", { user: user(), cursor });
    for (const { image, rating } of page.ratings) listed.set(image, rating);
    cursor = page.next;
  }
  // With likes, a photo that was only shown is listed as a 0, and that is no cross of the person's.
  for (let cursor; isLikes() && cursor !== null; ) {
    const page = await get("interactions", { user: user(), cursor });
    for (const { image, type } of page.interactions) if (type === "shown") listed.delete(image);
    cursor = page.next;
  }
  stored = new Map([...listed, ...learned]);
  announce();
}

outbox.addEventListener("changed", announce);
outbox.addEventListener("learned", ({ detail: { image, rating } }) => {
  stored.set(image, rating);
  learned.set(image, rating);
});
