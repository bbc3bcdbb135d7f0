// The frames of one burst side by side, whole or all zoomed to the same spot.

import { h, icon, put } from "./dom.js";
import { largePicture, picture, shortName } from "./picture.js";
import { myRating } from "./ratings.js";

const USUAL_ASPECT = 3 / 2;
const CROP_STEP = 256; // Crops come in few sizes, so that the browser's cache has them more often.
const LARGEST_CROP = 2048;

export function sentence(text) {
  return text[0].toUpperCase() + text.slice(1);
}

/** What the frame's button does, given its burst. */
function offer(frame, frames) {
  if (frame.kept) return "Drop";
  if (frame.set) return "Keep";
  return replaced(frames).length ? "Swap in" : "Keep";
}

/** The picks that give way to a frame of their burst: the last that is not the person's own, with its set. */
export function replaced(frames) {
  const rival = frames.findLast((each) => each.kept && !each.starred && !each.swapped);
  return rival ? frames.filter((each) => each === rival || (each.kept && rival.set && each.set === rival.set)) : [];
}

/** The shares of a photo's width and height at which it was clicked. The keyboard gives its middle. */
function spotOf({ currentTarget, clientX, clientY, detail }) {
  if (!detail) return { x: 0.5, y: 0.5 };
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  return { x: (clientX - left) / width, y: (clientY - top) / height };
}

export class Burst {
  element = h("ul.burst", { "aria-label": "Frames of this burst" });
  #cards = new Map();

  /** `zoom(spot)` is told of a click on a photo, `act(image)` of one on its button, and `enter(image)` of the focus. */
  constructor({ zoom, act, enter }) {
    Object.assign(this, { zoom, act, enter });
  }

  /** `spot` is where to zoom to, or `null`. A frame that was shown before keeps its elements. */
  show(frames, current, spot) {
    const before = this.#cards;
    this.#cards = new Map(frames.map((frame) => [frame.image, before.get(frame.image) ?? this.#card(frame)]));
    if (frames.length !== before.size || frames.some(({ image }) => !before.has(image))) {
      const elements = [...this.#cards.values()].map((card) => card.element);
      put(this.element, elements);
    }
    for (const frame of frames) {
      const card = this.#cards.get(frame.image);
      const verb = offer(frame, frames);
      card.element.classList.toggle("kept", frame.kept);
      card.element.ariaCurrent = frame.image === current;
      put(card.verdict, frame.kept && [icon("check"), h("b", {}, "Pick")], h("span", {}, sentence(frame.reason)));
      put(card.button, verb);
      card.button.ariaLabel = `${verb} ${shortName(frame.image)}`;
      this.#zoomTo(card, frame.image, spot);
    }
  }

  focus(image) {
    this.#cards.get(image).photo.focus({ preventScroll: true });
    this.#cards.get(image).element.scrollIntoView({ block: "nearest" });
  }

  #card({ image, aspect }) {
    const shape = aspect ?? USUAL_ASPECT;
    const detail = h("span.detail");
    const style = { aspectRatio: shape, maxWidth: `${Math.round(52 * shape)}vh` };
    const zooming = { "aria-label": `Zoom ${shortName(image)}`, onclick: (event) => this.zoom(spotOf(event)) };
    const photo = h("button.view", { type: "button", style, ...zooming }, largePicture(image), detail);
    const verdict = h("p.ground");
    const button = h("button.wide", { type: "button", onclick: () => this.act(image) });
    const name = h("p.file", {}, h("span", {}, shortName(image)), myRating(image));
    const attributes = { "data-image": image, onfocusin: () => this.enter(image) };
    return { element: h("li.frame", attributes, photo, name, verdict, button), photo, detail, verdict, button };
  }

  #zoomTo(card, image, spot) {
    card.photo.ariaPressed = Boolean(spot);
    const size = Math.max(card.photo.clientWidth, card.photo.clientHeight, 1);
    const crop = spot && { ...spot, side: Math.min(LARGEST_CROP, CROP_STEP * Math.ceil(size / CROP_STEP)) };
    if (JSON.stringify(crop) === card.crop) return;
    card.crop = JSON.stringify(crop);
    put(card.detail, crop && picture(image, { crop, lazy: true }));
    card.detail.style.objectPosition = crop ? `${100 * crop.x}% ${100 * crop.y}%` : "";
    card.detail.style.setProperty("--spot", card.detail.style.objectPosition);
    card.detail.querySelector("img")?.addEventListener("load", ({ target }) => {
      const isSmall = target.naturalWidth < card.photo.clientWidth || target.naturalHeight < card.photo.clientHeight;
      card.detail.classList.toggle("enlarged", isSmall);
    });
  }
}
