// The photo that the address names, large: rate it, see why it scores as it does, or look for its like.

import { get } from "./api.js";
import { downloadPhoto } from "./bulk.js";
import { onChange } from "./changes.js";
import { h, icon, iconButton, isShortcut, put } from "./dom.js";
import { library, user } from "./library.js";
import { keepNoticesInReach, plainly } from "./notices.js";
import { largePicture, picture } from "./picture.js";
import { onRatings, rate, ratingOf } from "./ratings.js";
import { reasons } from "./reasons.js";
import { amend, closePhoto, focusOn, go, openPhoto, recall, remember } from "./router.js";
import { pressed, spoken, starBar } from "./stars.js";

const REMEMBERED_NEIGHBOURS = 300; // on each side, for the arrow keys after a reload

let viewer = null;
let opening = null;

/** Shows `ids[start]`, and the others by the arrow keys. Resolves when it has closed. */
export function view(ids, start) {
  return new Promise((closed) => {
    opening = { ids, closed };
    openPhoto(ids[start]);
  });
}

/** A tile's content that opens the viewer on a grid's items. */
export function opener(image, label, grid, closed) {
  const onclick = async () => {
    const ids = grid.items.map((item) => item.image);
    await view(ids, ids.indexOf(image));
    closed?.();
  };
  return h("button.photo", { type: "button", "aria-label": label, onclick }, picture(image));
}

/** Opens, turns or, with `null`, closes the viewer. The shell calls it with the address's photo. */
export function showPhoto(image) {
  if (viewer && (opening || !viewer.ids.includes(image))) {
    viewer.remove();
    viewer = null;
  }
  if (!image) return;
  const neighbours = recall().neighbours?.includes(image) ? recall().neighbours : [image];
  viewer ??= createViewer(opening ?? { ids: neighbours });
  opening = null;
  viewer.show(viewer.ids.indexOf(image));
}

function createViewer({ ids, closed }) {
  const visit = new AbortController();
  const { signal } = visit;
  const changes = [];
  let index = null;
  let explained = null;

  const [stage, title, why] = [h("div.stage"), h("h2", { "aria-live": "polite" }), h("div.why")];
  const stars = starBar(choose);
  const said = h("span", { role: "status" });
  const removing = h("button.quiet", { type: "button", onclick: () => choose(null), "aria-keyshortcuts": "0" });
  const undoing = h("button.quiet", { type: "button", onclick: undo, "aria-keyshortcuts": "Z" }, "Undo");
  const previous = iconButton("left", "Previous photo", () => turnTo(index - 1), "round.previous");
  const next = iconButton("right", "Next photo", () => turnTo(index + 1), "round.next");
  for (const button of [previous, next]) button.dataset.repeats = "";
  const hasPixels = library.status.encoder !== "none";
  const similar = () => go("search", { image: ids[index] });
  const dialog = h(
    "dialog.viewer",
    { "aria-label": "Photo", onclose: () => signal.aborted || closePhoto() },
    iconButton("cross", "Close", () => dialog.close(), "round.close"),
    h("div.screen", {}, stage, previous, next),
    h(
      "div.panel",
      {},
      title,
      stars.element,
      h("div.given", {}, said, undoing, put(removing, "Remove rating")),
      h("button.wide", { type: "button", onclick: similar }, icon("search"), "Find similar"),
      hasPixels && h("button.wide", { type: "button", onclick: () => downloadPhoto(ids[index]) }, "Download"),
      why,
    ),
  );

  function show(wanted) {
    if (!(wanted in ids) || wanted === index) return;
    index = wanted;
    remember({ neighbours: ids.slice(Math.max(0, index - REMEMBERED_NEIGHBOURS), index + REMEMBERED_NEIGHBOURS) });
    put(stage, largePicture(ids[index]));
    put(title, ids[index]);
    put(why);
    explained = null;
    previous.ariaDisabled = index === 0;
    next.ariaDisabled = index === ids.length - 1;
    drawRating();
    explain();
  }

  function turnTo(wanted) {
    show(wanted);
    amend({ photo: ids[index] });
  }

  function drawRating() {
    const rating = ratingOf(ids[index]);
    const text = rating === null ? "Not rated" : spoken(rating);
    stars.show(rating);
    if (said.textContent !== text) put(said, text);
    removing.ariaDisabled = rating === null;
    undoing.ariaDisabled = !changes.length;
  }

  async function explain() {
    const image = ids[index];
    const answer = await get("explanation", { user: user(), image }, signal).catch((error) => ({ error }));
    if (image !== ids[index] || JSON.stringify(answer) === explained) return;
    explained = JSON.stringify(answer);
    if (!answer.error) put(why, reasons(answer));
    else if (answer.error.status === 404) put(why, h("p.aside", {}, "This photo is not in the library."));
    else put(why, h("p.aside", {}, `There is no score: ${plainly(answer.error)}`));
  }

  function choose(rating) {
    const before = ratingOf(ids[index]);
    if (rating === before) return;
    changes.push({ index, before });
    rate(ids[index], rating);
  }

  function undo() {
    const change = changes.pop();
    if (!change) return;
    turnTo(change.index);
    rate(ids[index], change.before);
  }

  function onkeydown(event) {
    const isOnTop = dialog === [...document.querySelectorAll("dialog[open]")].at(-1);
    if (!isOnTop || !isShortcut(event)) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    // Browsers limit how often the address changes, so that waits until a held key is let go.
    if (step) (event.repeat ? show : turnTo)(index + step);
    else if (event.repeat) return;
    else if (pressed(event) !== undefined) choose(pressed(event));
    else if (event.key === "0") choose(null);
    else if (event.key.toLowerCase() === "z") undo();
  }

  function remove() {
    visit.abort();
    dialog.close();
    keepNoticesInReach();
    dialog.remove();
    const isOnItsTile = document.activeElement.closest("[data-image]")?.dataset.image === ids[index];
    if (!isOnItsTile) focusOn({ image: ids[index] });
    closed?.();
  }

  addEventListener("keydown", onkeydown, { signal });
  addEventListener("keyup", ({ key }) => key.startsWith("Arrow") && dialog.open && turnTo(index), { signal });
  onRatings(signal, drawRating);
  onChange(signal, explain, ["ratings", "images"]);
  document.body.append(dialog);
  dialog.showModal();
  keepNoticesInReach();
  return { ids, show, remove };
}
