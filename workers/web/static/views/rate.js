// One photo at a time, chosen by what teaches most, with the next ones already loaded.
//
// `trail` holds the photos in the order shown, and `at` is the one on show. Moving along it changes no rating.

import { post } from "../api.js";
import { onChange } from "../changes.js";
import { blank, count, h, icon, iconButton, isShortcut, put } from "../dom.js";
import { stillShown, user } from "../library.js";
import { enqueueShowing, unsent } from "../outbox.js";
import { largePicture, picture } from "../picture.js";
import { onRatings, rate, ratingOf } from "../ratings.js";
import { amend, place, recall, remember } from "../router.js";
import { setSkipped, skipsOf } from "../skips.js";
import { figure, inStars, isLikes, pressed, spoken, starBar } from "../stars.js";

const AHEAD = 5;
const MOST_EXCLUDED = 10_000;

function given(rating) {
  if (rating === null) return "It has no rating";
  return isLikes() ? `You said “${spoken(rating)}”` : `You gave ${spoken(rating)}`;
}

/** With likes, a skip is a showing. With stars it teaches nothing, and stays on this device. */
function skip(image, isSkipped) {
  if (isLikes() && isSkipped !== skipsOf(user()).includes(image)) enqueueShowing(image, isSkipped);
  setSkipped(user(), image, isSkipped);
}

function question() {
  return words(`How do you like it, ${user()}?`, "Go with your first feeling");
}

function words(title, text) {
  return h("p", {}, h("b", {}, title), text);
}

function verdict(image, score, rating) {
  if (score == null || isLikes()) return [picture(image), words("Noted", given(rating))];
  const miss = Math.abs(inStars(rating - score));
  const word = miss < 0.5 ? "Spot on" : miss < 1.25 ? "Close" : "A surprise";
  return [picture(image), words(word, `${given(rating)}; it predicted ${figure(score)}`)];
}

function acquaintance({ known, ratings }) {
  return [
    words(`Knows you ${Math.round(100 * known)}%`, `from ${count(ratings, "rating")}`),
    h("progress", { value: known, "aria-label": "How well it knows you" }),
  ];
}

function ending(skips, askSkipped) {
  const onward = h("a.button.primary", { href: "#/for-you" }, "See what it found for you");
  if (!skips) return blank("check", "Nothing left to rate", "Every photo or burst has your rating.", onward);
  const again = h("button.quiet", { type: "button", onclick: askSkipped }, "Show the skipped ones again");
  return blank("check", "Nothing left to rate", `But for ${count(skips, "photo")} that you skipped.`, onward, again);
}

export async function rating(main, signal) {
  const linked = place().query.get("image");
  const state = recall().rating ?? { trail: linked ? [linked] : [], at: 0, done: [], undone: [] };
  remember({ rating: state });
  const { trail, done, undone } = state;
  const scores = new Map();
  let pictures = new Map();
  let upcoming = [];
  let isExhausted = false;
  let staged = null;
  let askAgain = () => {};

  const stage = h("div.stage");
  const told = h("div.verdict", { role: "status" }, question());
  const known = h("div.known");
  const stars = starBar(answer);
  const backing = iconButton("left", "Previous photo", back, "bare");
  const undoing = iconButton("undo", "Undo", undo, "bare");
  const redoing = iconButton("redo", "Redo", redo, "bare");
  const skipping = h("button.quiet", { type: "button", onclick: onward });
  backing.dataset.repeats = "";
  const controls = h("div.controls", {}, backing, undoing, stars.element, redoing, skipping);
  put(main, h("div.rate", {}, h("h1.unseen", {}, "Rate"), stage, h("div.console", {}, told, controls, known)));

  /** The next photo stays, as it is loaded. The rest are chosen afresh. */
  async function ask(kinds) {
    if (kinds.has("images")) await dropMissing();
    const near = [...trail.slice(state.at), ...upcoming.slice(0, 1)];
    const exclude = [...skipsOf(user()), ...unsent().keys(), ...near].slice(-MOST_EXCLUDED);
    const asked = await post("questions", { user: user(), n: AHEAD, exclude }, signal);
    const fresh = asked.results.map((each) => each.image);
    const scored = await post("scores", { user: user(), images: [...near, ...fresh] }, signal);
    for (const { image, score } of scored.scores) if (ratingOf(image) === null) scores.set(image, score);
    upcoming = [...new Set([...upcoming.slice(0, 1), ...fresh])];
    isExhausted = !fresh.length;
    put(known, acquaintance(asked));
    draw();
  }

  async function dropMissing() {
    const checked = [...trail.slice(state.at), ...upcoming].map((image) => ({ image }));
    const kept = await stillShown(checked, signal);
    for (const { image } of checked.filter((each) => !kept.includes(each))) {
      upcoming = upcoming.filter((each) => each !== image);
      if (trail.includes(image, state.at)) trail.splice(trail.indexOf(image, state.at), 1);
    }
  }

  function draw() {
    // Meanwhile a photo may have been answered, here or in another tab.
    const answered = new Set([...skipsOf(user()), ...trail.slice(state.at)]);
    upcoming = upcoming.filter((image) => ratingOf(image) === null && !answered.has(image));
    if (state.at === trail.length && upcoming.length) trail.push(upcoming.shift());
    const image = trail[state.at];
    const near = [...trail.slice(Math.max(0, state.at - 1), state.at + 2), ...upcoming];
    pictures = new Map(near.map((each) => [each, pictures.get(each) ?? largePicture(each)]));
    drawStage(image);
    const rating = image === undefined ? null : ratingOf(image);
    stars.show(rating);
    backing.disabled = state.at === 0;
    undoing.disabled = !done.length;
    redoing.disabled = !undone.length;
    const label = rating === null && state.at >= trail.length - 1 ? "Skip" : "Next";
    if (skipping.textContent !== label) put(skipping, label, icon(label === "Skip" ? "skip" : "right"));
  }

  function drawStage(image) {
    const skips = skipsOf(user()).filter((each) => ratingOf(each) === null).length;
    const wanted = JSON.stringify(image ?? [isExhausted, skips]);
    if (wanted === staged) return;
    staged = wanted;
    amend({ image });
    if (image !== undefined) put(stage, pictures.get(image));
    else if (isExhausted) put(stage, ending(skips, askSkipped));
    else put(stage, blank("photo", "Waiting for more photos", "They come as soon as Eyeful answers."));
  }

  function askSkipped() {
    for (const image of skipsOf(user())) skip(image, false);
    isExhausted = false;
    draw();
    askAgain();
  }

  function answer(rating) {
    const image = trail[state.at];
    if (image === undefined) return;
    done.push({ image, before: ratingOf(image), after: rating });
    undone.length = 0;
    put(told, verdict(image, scores.get(image), rating));
    setSkipped(user(), image, false);
    state.at += 1;
    rate(image, rating);
  }

  function moveTo(at) {
    state.at = at;
    const isEarlier = at < trail.length - 1 || (at < trail.length && ratingOf(trail[at]) !== null);
    if (isEarlier) put(told, words("An earlier photo", given(ratingOf(trail[at]))));
    else put(told, question());
    draw();
  }

  function back() {
    if (state.at > 0) moveTo(state.at - 1);
  }

  function onward() {
    const image = trail[state.at];
    if (image === undefined) return;
    if (ratingOf(image) === null && !skipsOf(user()).includes(image)) {
      done.push({ image, isSkip: true });
      undone.length = 0;
      skip(image, true);
    }
    moveTo(state.at + 1);
    askAgain();
  }

  /** Takes a change from one list to the other, and shows its photo with the rating that now stands. */
  function replay(from, to, side, title) {
    const change = from.pop();
    if (!change) return;
    to.push(change);
    if (!trail.includes(change.image)) trail.splice(state.at, 0, change.image);
    state.at = trail.lastIndexOf(change.image);
    if (change.isSkip) {
      skip(change.image, side === "after");
      put(told, words(title, side === "after" ? "It is skipped" : "It is no longer skipped"));
      return draw();
    }
    put(told, words(title, given(change[side])));
    rate(change.image, change[side]);
  }

  function undo() {
    replay(done, undone, "before", "Undone");
  }

  function redo() {
    replay(undone, done, "after", "Redone");
  }

  function onkeydown(event) {
    if (!isShortcut(event) || event.repeat || document.querySelector("dialog[open]")) return;
    const keys = { s: onward, arrowright: onward, arrowleft: back, z: event.shiftKey ? redo : undo, y: redo };
    if (pressed(event) !== undefined) answer(pressed(event));
    else keys[event.key.toLowerCase()]?.();
  }

  await ask(new Set(["images"]));
  addEventListener("keydown", onkeydown, { signal });
  onRatings(signal, draw);
  askAgain = onChange(signal, ask, ["ratings", "images"]);
}
