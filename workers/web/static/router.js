// The address holds the view, its state and the open photo: #/search?text=sea&photo=ID. Each history entry also keeps
// its scroll, its focus and what does not fit in an address, through Back, Forward and a reload.
//
// To add a view, write `async function name(main, signal)` in views/, and list it in VIEWS in main.js.
// - It fills `main`, and resolves once its content is there. Scroll and focus are then restored. If it throws, the
//   page says so and tries again after an outage. `signal` aborts when the view is left: pass it to all that it starts.
// - It reads its state from `place().query`. `go` makes a new entry and draws the view anew. `amend` only rewrites
//   the address. `remember` and `recall` hold the rest, as JSON.
// - It loads through `keepFresh(signal, load, kinds)` from changes.js, and so never goes stale.
// - It shows photos in a `Grid`, whose tiles carry the user's rating, and opens them by `opener` or `view` from
//   viewer.js. Outside a grid, put `data-image` around a photo's buttons, and add `myRating(image)`.
// - It rates through ratings.js, changes the rest by `write` inside `attempt`, and asks questions by `openOverlay`.
//   A button gets only the first click of a double click; see presses.js.

import { account, isCurrent, randomId } from "./account.js";
import { keepNoticesInReach } from "./notices.js";

const KEPT_ENTRIES = 30;
const CONTROLS = "a, button, input, select, textarea, [tabindex]";
const STORAGE = `entries:${account.id}`;

/** Fires "moved" when another view must be drawn, and "photo" when only the open photo may have changed. */
export const router = new EventTarget();

const main = document.getElementById("view");
const entries = new Map(JSON.parse(sessionStorage.getItem(STORAGE)));
const grids = new Set();
let entry = enter();
let shownAddress = addressWith({ photo: null });
let isRestored = false;
let overlay = null;

function parsed() {
  const [name, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { name, query: new URLSearchParams(query.join("?")) };
}

/** The view's name, its own parameters, and the id of the open photo or `null`. */
export function place() {
  const { name, query } = parsed();
  const photo = query.get("photo") || null;
  query.delete("photo");
  return { name, query, photo };
}

/** The address of a view, for a link. Parameters that are null or empty are left out. */
export function link(name, query = {}) {
  const pairs = query instanceof URLSearchParams ? [...query] : Object.entries(query);
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return `#/${name}${search && "?"}${search}`;
}

function addressWith(changes) {
  const { name, query } = parsed();
  for (const [parameter, value] of Object.entries(changes)) query.set(parameter, value ?? "");
  return link(name, query);
}

/** Goes to a view, in a new history entry that starts by remembering `state`. */
export function go(name, query = {}, state = {}) {
  const id = randomId();
  entries.set(id, { id, state });
  history[overlay ? "replaceState" : "pushState"]({ id }, "", link(name, query));
  follow();
}

/** Changes parameters of the address, with no new entry and no drawing. `null` removes one. */
export function amend(changes) {
  if (addressWith(changes) === location.hash) return;
  history.replaceState(history.state, "", addressWith(changes));
  if (Object.keys(changes).some((parameter) => parameter !== "photo")) shownAddress = addressWith({ photo: null });
}

/** Adds to what this history entry remembers. Nobody else who signs in gets it. */
export function remember(state) {
  Object.assign(entry.state, state);
}

export function recall() {
  return entry.state;
}

/** Opens a photo over the view, in an entry of its own so that Back closes it. */
export function openPhoto(photo) {
  if (place().photo) amend({ photo });
  else history.pushState({ id: entry.id, isOverView: true }, "", addressWith({ photo }));
  follow();
}

export function closePhoto() {
  if (history.state?.isOverView) return history.back();
  amend({ photo: null });
  follow();
}

/** Shows a dialog, which Back closes. Resolves to its `returnValue` when it has closed. */
export function openOverlay(dialog) {
  history.pushState(history.state, "");
  document.body.append(dialog);
  dialog.showModal();
  keepNoticesInReach();
  dialog.addEventListener("close", () => overlay?.dialog === dialog && history.back());
  return new Promise((resolve) => {
    overlay = { dialog, resolve };
  });
}

function dismissOverlay() {
  if (!overlay) return;
  const { dialog, resolve } = overlay;
  overlay = null;
  dialog.close();
  keepNoticesInReach();
  dialog.remove();
  resolve(dialog.returnValue);
}

/** The record of the current history entry, which becomes the newest. */
function enter() {
  if (!history.state?.id) history.replaceState({ id: randomId() }, "");
  const { id } = history.state;
  const found = entries.get(id) ?? { id, state: {} };
  entries.delete(id);
  entries.set(id, found);
  if (entries.size > KEPT_ENTRIES) entries.delete(entries.keys().next().value);
  return found;
}

/** Brings the page into line with the address. */
function follow() {
  dismissOverlay();
  const address = addressWith({ photo: null });
  const stays = history.state?.id === entry.id && address === shownAddress;
  if (!stays) {
    leaveView();
    entry = enter();
    shownAddress = address;
  }
  router.dispatchEvent(new Event(stays ? "photo" : "moved"));
}

/** Notes the scroll, before the view is taken away. */
export function leaveView() {
  if (isRestored) entry.scroll = scrollY;
  isRestored = false;
}

/** Puts the scroll and the focus back, once the view is drawn. */
export async function restoreView(signal) {
  const { scroll, focus } = entry;
  if (scroll) await Promise.all([...grids].map((grid) => grid.reach(scroll + innerHeight)));
  if (signal.aborted) return;
  if (scroll) scrollTo(0, scroll);
  if (focus && [main, document.body].includes(document.activeElement)) focusOn(focus, { preventScroll: true });
  isRestored = true;
}

/** Makes a grid known, as it has elements only near the window. See its `reach` and `prepare`. */
export function register(grid, signal) {
  grids.add(grid);
  signal.addEventListener("abort", () => grids.delete(grid));
}

function nameOf(control) {
  return control.getAttribute("aria-label") ?? control.textContent;
}

/** Focuses the view's control that has this name, or else the first of this image's. */
export function focusOn({ image, name }, options) {
  if (image) for (const grid of grids) grid.prepare(image);
  const scope = image ? [...main.querySelectorAll("[data-image]")].find((each) => each.dataset.image === image) : main;
  const controls = [...(scope?.querySelectorAll(CONTROLS) ?? [])];
  const named = controls.find((control) => nameOf(control) === name);
  (named ?? (image ? controls[0] : null))?.focus(options);
}

/** Runs `draw`, which replaces parts of the view, and keeps the focus on the same control. */
export function keepingFocus(draw) {
  const hadFocus = main.contains(document.activeElement);
  draw();
  if (hadFocus && entry.focus && !main.contains(document.activeElement)) focusOn(entry.focus, { preventScroll: true });
}

function save() {
  if (!isCurrent()) return;
  if (isRestored) entry.scroll = scrollY;
  // The storage is small, so the oldest entries give way.
  for (let kept = [...entries]; kept.length; kept = kept.slice(Math.ceil(kept.length / 2))) {
    try {
      return sessionStorage.setItem(STORAGE, JSON.stringify(kept));
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
    }
  }
}

history.scrollRestoration = "manual";
main.addEventListener("focusin", ({ target }) => {
  if (target !== main) entry.focus = { image: target.closest("[data-image]")?.dataset.image, name: nameOf(target) };
});
addEventListener("popstate", follow);
addEventListener("pagehide", save);
document.addEventListener("visibilitychange", save);
