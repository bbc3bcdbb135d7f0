// The page shows any scale as five stars, and likes as a heart.

import { h, icon } from "./dom.js";
import { library } from "./library.js";

export function isLikes() {
  return library.status.scale === "likes";
}

function range() {
  const [low, high] = isLikes() ? [0, 1] : library.status.scale.split(":").map(Number);
  return { low, high, step: (high - low) / 4 };
}

/** The ratings that the keys from 1 on stand for. */
export function choices() {
  const { low, high, step } = range();
  return isLikes() ? [0, 1] : [low, low + step, low + 2 * step, low + 3 * step, high];
}

export function inStars(points) {
  return points / range().step;
}

export function figure(score) {
  return (1 + inStars(score - range().low)).toFixed(1);
}

export function difference(points) {
  return `${points < 0 ? "−" : "+"}${Math.abs(inStars(points)).toFixed(2)}`;
}

export function spoken(rating) {
  if (isLikes()) return rating ? "Like" : "Not for me";
  const stars = Number(figure(rating));
  return `${stars} star${stars === 1 ? "" : "s"}`;
}

/** Predicted stars. With likes a score only orders photos, and is no chance of a like, so none is shown. */
export function badge(score) {
  return !isLikes() && h("span.score", {}, icon("star"), figure(score));
}

/** A button for each choice. `show(rating)` marks the one that stands. */
export function starBar(choose) {
  const buttons = choices().map((rating, place) =>
    h(
      "button.star",
      { type: "button", "aria-label": spoken(rating), "aria-keyshortcuts": place + 1, onclick: () => choose(rating) },
      icon(isLikes() ? ["cross", "heart"][place] : "star"),
      h("kbd", { "aria-hidden": "true" }, String(place + 1)),
    ),
  );
  const element = h(`div.stars.${isLikes() ? "either" : "rising"}`, { role: "group", "aria-label": "Rating" }, buttons);
  const show = (given) => {
    const misses = choices().map((rating) => Math.abs(rating - given));
    const chosen = given === null ? -1 : misses.indexOf(Math.min(...misses));
    for (const [place, button] of buttons.entries()) button.setAttribute("aria-pressed", place === chosen);
  };
  return { element, show };
}

/** The rating that a key press stands for, if any. */
export function pressed(event) {
  return /^[1-9]$/.test(event.key) && !event.repeat ? choices()[event.key - 1] : undefined;
}
