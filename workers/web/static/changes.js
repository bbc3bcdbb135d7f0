// The one signal that data has changed: by a write from this page, by anyone else's, or unseen during an outage.

import { connection } from "./api.js";
import { library } from "./library.js";
import { attempt } from "./notices.js";

const KINDS = ["images", "ratings", "codes"];
const REST = 3; // After a reload, so many times its duration pass before the next, so a busy library is not swamped.

const changes = new EventTarget();
let previous = null;
let interrupted = false;

/** Says that these kinds of data have changed. `write` does so by itself. */
export function changed(...kinds) {
  for (const kind of kinds) changes.dispatchEvent(new Event(kind));
}

/**
 * Calls `reload(kinds)` with the set of those `kinds` that have changed, until the signal aborts.
 * Calls never overlap, and changes during one make one more. A failure is shown until a call succeeds.
 * Returns a function that asks for a call.
 */
export function onChange(signal, reload, kinds = KINDS, after = Promise.resolve()) {
  let due = new Set();
  let turn = after;

  async function run() {
    if (signal.aborted) return;
    const [taken, start] = [due, performance.now()];
    due = new Set();
    await attempt("This could not be brought up to date", () =>
      Promise.resolve(reload(taken)).catch((error) => {
        if (!error.outage) throw error;
      }),
    );
    await new Promise((resolve) => setTimeout(resolve, Math.min(10_000, REST * (performance.now() - start))));
  }

  function ask(kind) {
    if (!due.size) turn = turn.then(run);
    due.add(kind);
  }

  for (const kind of kinds) changes.addEventListener(kind, () => ask(kind), { signal });
  return () => ask(kinds[0]);
}

/** Calls `load` now, and again as `onChange` does. Resolves or fails with the first call. */
export function keepFresh(signal, load, kinds = KINDS) {
  const first = Promise.resolve(load(new Set(kinds)));
  const ended = first.catch(() => {});
  onChange(signal, load, kinds, ended);
  return first;
}

connection.addEventListener("written", ({ detail: path }) => {
  changed(KINDS.find((kind) => path.startsWith(kind)) ?? "ratings");
});

for (const fault of ["failed", "locked"]) {
  connection.addEventListener(fault, () => {
    interrupted = true;
  });
}

library.addEventListener("status", () => {
  const { status } = library;
  const differs = (...fields) => previous && fields.some((field) => previous[field] !== status[field]);
  const hasSettled = previous?.fitting > 0 && !status.fitting;
  if (interrupted) changed(...KINDS);
  if (differs("images", "edition", "indexing", "skipped")) changed("images");
  if (differs("events", "ratings") || hasSettled) changed("ratings");
  if (differs("events", "codes")) changed("codes");
  interrupted = false;
  previous = status;
});
