// Ratings wait here, in the browser's storage, until the service has them. Each carries its time,
// so sending one twice, or from two tabs, changes nothing. Views use ratings.js.

import { account, claimsIn, randomId } from "./account.js";
import { write } from "./api.js";
import { count, h } from "./dom.js";
import { isGuest, library, user } from "./library.js";
import { attempt, notice, plainly, tell } from "./notices.js";
import { shortName } from "./picture.js";
import { isLikes } from "./stars.js";

const PREFIX = "outbox:";
// A person who is erased and invited again starts afresh, so a guest's entries say which invitation they are of.
const INVITED = ":invited";
const OWN_INVITATION = `${INVITED}${claimsIn(account.key).erased ?? ""}`;
const PATIENCE = 3000; // milliseconds after which a rating that has had no answer is said to be waiting
const SET_BACK = 2000; // Times rise, unless the service's clock has been set back by this many milliseconds.

/** Fires "learned" with each rating that the service has learned, and "changed" when others are waiting. */
export const outbox = new EventTarget();
let latest = 0;
let sending = null;
const refused = new Set();

function said(rating) {
  if (rating === null) return { type: "rating_deleted" };
  if (isLikes()) return { type: rating ? "like" : "dislike" };
  return { type: "rating", rating };
}

function ratingIn({ type, rating }) {
  return { rating, like: 1, dislike: 0, rating_deleted: null }[type];
}

/** Keeps a rating, or with `null` its deletion, and resolves when sending has been tried. */
export function enqueue(image, rating) {
  return keep(image, said(rating));
}

/** Says that a photo was shown and passed over, or takes that back. It is no rating. */
export function enqueueShowing(image, wasShown) {
  return keep(image, wasShown ? { type: "shown" } : { type: "interaction_deleted", interaction: "shown" });
}

function keep(image, what) {
  // The service's clock, as the latest time wins and this device's may be wrong.
  const now = Date.now() + library.skew;
  latest = now <= latest && now > latest - SET_BACK ? latest + 1 : now;
  const event = { ...what, user: user(), image, time: latest / 1000 };
  try {
    localStorage.setItem(`${PREFIX}${latest}:${randomId()}${isGuest() ? OWN_INVITATION : ""}`, JSON.stringify(event));
  } catch {
    announceRefusal(image, "this browser has no room for it");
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
  const ratings = waiting().map(({ event }) => [event.image, ratingIn(event)]);
  return new Map(ratings.filter(([, rating]) => rating !== undefined));
}

/** Drops what this tab's user has left waiting, now that they are erased. */
export function discardErasedRatings(name) {
  for (const { key } of entriesOf(name)) if (key.endsWith(OWN_INVITATION) || !key.includes(INVITED)) discard(key);
}

function discard(key) {
  localStorage.removeItem(key);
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
  return entriesOf(user()).filter(({ key }) => !key.includes(INVITED) || (isGuest() && key.endsWith(OWN_INVITATION)));
}

/** A service that no longer has a key takes no invitations, so the person decides what becomes of a guest's ratings. */
function offerStranded() {
  const name = claimsIn(account.key).sub ?? user();
  const stranded = isGuest() || !name ? [] : entriesOf(name).filter(({ key }) => key.includes(INVITED));
  const button = (label, act) => {
    const onclick = () => attempt("They were not sent", () => Promise.all(stranded.map(act))).then(offerStranded);
    return h("button.quiet", { type: "button", onclick }, label);
  };
  const send = ({ key, event }) => write("POST", "events", event).then(() => discard(key));
  const text = h("span", {}, `${count(stranded.length, "rating")} that ${name} gave by invitation did not arrive.`);
  notice(
    "outbox-stranded",
    stranded.length > 0 && [text, button("Send", send), button("Discard", ({ key }) => discard(key))],
  );
}

function announceRefusal(image, reason) {
  refused.add(shortName(image));
  tell("outbox-refused", `Your rating of ${[...refused].join(", ")} was not saved: ${reason}.`, "bad");
}

function announceWaiting() {
  const left = unsent().size;
  notice("outbox", left > 0 && `${count(left, "rating")} not sent yet, and kept on this device`, "bad");
}

async function drain() {
  for (let [entry] = waiting(); entry; [entry] = waiting()) {
    const { key, event } = entry;
    const [{ image }, rating] = [event, ratingIn(event)];
    const overdue = setInterval(announceWaiting, PATIENCE);
    try {
      await write("POST", "events", event);
      if (rating !== undefined) outbox.dispatchEvent(new CustomEvent("learned", { detail: { image, rating } }));
    } catch (error) {
      if (error.passing) return announceWaiting();
      const reasons = { 403: "this invitation may not rate", 404: "the photo is no longer in the library" };
      if (rating !== undefined) announceRefusal(image, reasons[error.status] ?? plainly(error));
    } finally {
      clearInterval(overdue);
    }
    discard(key);
    outbox.dispatchEvent(new Event("changed"));
  }
  notice("outbox", null);
}

library.addEventListener("status", flush);
library.addEventListener("status", offerStranded, { once: true });
