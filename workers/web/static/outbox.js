// Ratings wait here, in the browser's storage, until the service has them. Each carries its time,
// so sending one twice, or from two tabs, changes nothing.

import { write } from "./api.js";
import { count } from "./dom.js";
import { isGuest, library, user } from "./library.js";
import { notice, report } from "./notices.js";
import { isLikes } from "./stars.js";

const PREFIX = "outbox:";
const SET_BACK = 2000; // Times rise, unless the service's clock has been set back by this many milliseconds.

/** Fires "learned" when the service has learned some of them. */
export const outbox = new EventTarget();
let latest = 0;
let sending = null;

function said(rating) {
  if (rating === null) return { type: "rating_deleted" };
  if (isLikes()) return { type: rating ? "like" : "shown" };
  return { type: "rating", rating };
}

/** A rating of `null` takes the user's rating back. */
export function rate(image, rating) {
  // The service's clock, as the latest time wins and this device's may be wrong.
  const now = Date.now() + library.skew;
  latest = now <= latest && now > latest - SET_BACK ? latest + 1 : now;
  const event = { ...said(rating), user: user(), image, time: latest / 1000 };
  try {
    localStorage.setItem(`${PREFIX}${latest}`, JSON.stringify(event));
  } catch (error) {
    report("A rating was not saved", error);
  }
  return flush();
}

export function flush() {
  sending ??= drain().finally(() => {
    sending = null;
  });
  return sending;
}

/** A token cannot send what someone else has left on this device, so that stays until they come back. */
function waiting() {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .filter((key) => !isGuest() || JSON.parse(localStorage.getItem(key))?.user === user())
    .sort();
}

async function drain() {
  for (let [key] = waiting(); key; [key] = waiting()) {
    const event = JSON.parse(localStorage.getItem(key));
    try {
      if (event) await write("POST", "events", event);
    } catch (error) {
      if (error.passing) {
        notice("outbox", `${count(waiting().length, "rating")} not sent yet, and kept on this device`, "bad");
        return;
      }
      report(`The rating of ${event.image} was refused`, error);
    }
    localStorage.removeItem(key);
    outbox.dispatchEvent(new Event("learned"));
  }
  notice("outbox", null);
}

library.addEventListener("status", flush);
