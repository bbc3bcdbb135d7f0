// What the page knows of the library: its status, renewed every second, and who is looking.

import { account } from "./account.js";
import { get, post } from "./api.js";
import { notice } from "./notices.js";

const PACE = 1000;
const KEPT_SAMPLES = 300;

/** Fires "status" after each answer. `samples` holds the recent ones, each with the page's own clock as `at`. */
export const library = Object.assign(new EventTarget(), { status: null, samples: [], skew: 0 });

export function user() {
  return library.status?.user ?? account.name;
}

/** Whether the page holds a token for one user, who cannot change the library. */
export function isGuest() {
  return library.status.user !== null;
}

export async function refresh() {
  try {
    library.status = await get("status", {}, AbortSignal.timeout(15_000));
  } catch (error) {
    notice("connection", error.status !== 401 && "The connection is lost. Trying again…", "bad");
    return;
  }
  notice("connection", null);
  const { failing } = library.status;
  notice("failing", failing.length > 0 && `Failing: ${failing.join(", ")}. The service's log has the cause.`, "bad");
  library.skew = Date.parse(library.status.time) - Date.now();
  library.samples = [...library.samples.slice(1 - KEPT_SAMPLES), { ...library.status, at: performance.now() }];
  library.dispatchEvent(new Event("status"));
}

export async function watch() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PACE));
    if (!document.hidden) await refresh();
  }
}

/** Those of the items whose `image` is still in the library, and not hidden. */
export async function stillShown(items, signal) {
  if (!items.length) return items;
  const asked = { images: items.map((item) => item.image) };
  if (isGuest()) {
    // A token cannot look images up, but gets no score for one that is hidden or gone.
    const { scores } = await post("scores", { ...asked, user: user() }, signal);
    return items.filter((_, index) => scores[index].score != null);
  }
  const { images } = await post("lookups", asked, signal);
  return items.filter((_, index) => images[index] && !images[index].hidden);
}

export function onStatus(signal, listener) {
  library.addEventListener("status", () => listener(library.status), { signal });
}
