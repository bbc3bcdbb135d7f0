// Ratings wait here, in the browser's storage, until the service has them. Each carries its time,
// so sending one twice, or from two tabs, changes nothing. Views use ratings.js.

import { randomId } from "./account.js";
import { write } from "./api.js";
import { count } from "./dom.js";
import { isGuest, library, user } from "./library.js";
import { notice, plainly, report } from "./notices.js";
import { isLikes } from "./stars.js";

const PREFIX = "outbox:";
const INVITED = ":invited";
const REFUSED = "A rating was not saved";
const SET_BACK = 2000; // Times rise, unless the service's clock has been set back by this many milliseconds.

/** Fires "learned" with each rating that the service has learned, and "changed" when others are waiting. */
export const outbox = new EventTarget();
let latest = 0;
let sending = null;

function said(rating) {
  if (rating === null) return { type: "rating_deleted" };
  if (isLikes()) return { type: rating ? "like" : "dislike" };
  return { type: "rating", rating };
}

function ratingIn({ type, rating }) {
  return { rating, like: 1, dislike: 0, shown: 0, rating_deleted: null }[type];
}

/** Keeps a rating, or with `null` its deletion, and resolves when sending has been tried. */
export function enqueue(image, rating) {
  // The service's clock, as the latest time wins and this device's may be wrong.
  const now = Date.now() + library.skew;
  latest = now <= latest && now > latest - SET_BACK ? latest + 1 : now;
  const event = { ...said(rating), user: user(), image, time: latest / 1000 };
  try {
    localStorage.setItem(`${PREFIX}${latest}:${randomId()}${isGuest() ? INVITED : ""}`, JSON.stringify(event));
  } catch (error) {
    report(REFUSED, error);
  }
  outbox.dispatchEvent(new Event("changed"));
  return flush();
}

export function flush() {
  sending ??= drain().finally(() => {
    sending = null;
  });
  return sending;
}

/** The user's ratings that are still waiting, by image. */
export function unsent() {
  return new Map(waiting().map(({ event }) => [event.image, ratingIn(event)]));
}

/** Drops what someone has left waiting. */
export function discardRatingsOf(name) {
  for (const { key } of entriesOf(name)) localStorage.removeItem(key);
}

function entriesOf(name) {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .sort()
    .map((key) => ({ key, event: JSON.parse(localStorage.getItem(key)) }))
    .filter(({ event }) => event?.user === name);
}

/**
 * Only the person who gave a rating sends it. What was given with a token needs a token too, since the service's own
 * key would bring back a user who has been erased.
 */
function waiting() {
  return entriesOf(user()).filter(({ key }) => isGuest() || !key.endsWith(INVITED));
}

async function drain() {
  for (let [entry] = waiting(); entry; [entry] = waiting()) {
    const { key, event } = entry;
    try {
      await write("POST", "events", event);
      outbox.dispatchEvent(new CustomEvent("learned", { detail: { image: event.image, rating: ratingIn(event) } }));
      notice(REFUSED, null);
    } catch (error) {
      if (error.passing) {
        const left = unsent().size;
        notice("outbox", left > 0 && `${count(left, "rating")} not sent yet, and kept on this device`, "bad");
        return;
      }
      report(REFUSED, new Error(`${event.image} was refused: ${plainly(error)}`));
    }
    localStorage.removeItem(key);
    outbox.dispatchEvent(new Event("changed"));
  }
  notice("outbox", null);
}

library.addEventListener("status", flush);
