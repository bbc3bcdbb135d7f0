// One photo at a time, chosen by what teaches most, with the next ones already loaded.

import { get, post } from "../api.js";
import { blank, count, h, icon, isShortcut, put } from "../dom.js";
import { onStatus, user } from "../library.js";
import { report } from "../notices.js";
import { rate } from "../outbox.js";
import { largePicture, picture } from "../picture.js";
import { figure, inStars, isLikes, pressed, spoken, starBar } from "../stars.js";

const AHEAD = 4;

function verdict({ image, score }, rating) {
  const miss = Math.abs(inStars(rating - score));
  const word = miss < 0.5 ? "Spot on" : miss < 1.25 ? "Close" : "A surprise";
  const said = isLikes() ? `You said ${spoken(rating).toLowerCase()}` : `You gave ${spoken(rating)}`;
  return [picture(image), h("p", {}, h("b", {}, isLikes() ? "Noted" : word), `${said}; it predicted ${figure(score)}`)];
}

export async function rating(main, signal) {
  const done = [];
  let queue = [];
  let asking = Promise.resolve();
  let [unanswered, outdated] = [true, false];

  const stage = h("div.stage");
  const told = h(
    "div.verdict",
    { role: "status" },
    h("p", {}, h("b", {}, "How do you like it?"), "Go with your first feeling"),
  );
  const known = h("div.known");
  const undoing = h("button.quiet", { type: "button", onclick: undo, "aria-keyshortcuts": "Z" }, icon("undo"), "Undo");
  const skipping = h("button.quiet", { type: "button", onclick: () => answer(null), "aria-keyshortcuts": "S" });
  const controls = h("div.controls", {}, undoing, starBar(answer).element, put(skipping, "Skip", icon("skip")));
  put(main, h("div.rate", {}, h("h1.unseen", {}, "Rate"), stage, h("div.console", {}, told, controls, known)));

  /** The photo on show and the next stay, so that nothing changes under the eye. The rest are chosen afresh. */
  async function ask() {
    outdated = false;
    const skipped = done.filter((each) => each.rating === null).map((each) => each.image);
    const asked = await get("questions", { user: user(), n: Math.min(100, AHEAD + 2 + skipped.length) }, signal);
    const seen = () => new Set([...done, ...queue.slice(0, 2)].map((each) => each.image));
    const fresh = asked.results.map((each) => each.image).filter((image) => !seen().has(image));
    const images = [...queue.slice(0, 2).map((each) => each.image), ...fresh.slice(0, AHEAD)];
    const { scores } = await post("scores", { user: user(), images }, signal);
    const loaded = new Map(queue.map((each) => [each.image, each.element]));
    const card = (each) => ({ ...each, element: loaded.get(each.image) ?? largePicture(each.image) });
    const renewed = queue.slice(0, 2).map((each) => ({ ...each, ...scores.find(({ image }) => image === each.image) }));
    queue = [
      ...renewed,
      ...scores
        .filter((each) => !seen().has(each.image))
        .slice(0, AHEAD)
        .map(card),
    ];
    unanswered = false;
    put(
      known,
      h("p", {}, h("b", {}, `Knows you ${Math.round(100 * asked.known)}%`), `from ${count(asked.ratings, "rating")}`),
      h("progress", { value: asked.known, "aria-label": "How well it knows you" }),
    );
    draw();
  }

  function askAgain() {
    outdated = true;
    asking = asking.then(() => outdated && ask()).catch((error) => error.passing || report("No next photo", error));
  }

  function draw() {
    undoing.disabled = !done.length;
    if (queue.length) {
      if (stage.firstChild !== queue[0].element) put(stage, queue[0].element);
    } else if (unanswered)
      put(stage, blank("photo", "Waiting for more photos", "They come as soon as Eyeful answers."));
    else if (!stage.querySelector("a")) {
      const onward = h("a.button.primary", { href: "#/for-you" }, "See what it found for you");
      put(stage, blank("check", "Nothing left to rate", "You have rated or skipped every photo.", onward));
    }
  }

  async function answer(given) {
    if (!queue.length) return;
    const card = queue.shift();
    done.push({ ...card, rating: given });
    unanswered = true;
    draw();
    if (given !== null) {
      put(told, verdict(card, given));
      await rate(card.image, given);
    }
    askAgain();
  }

  async function undo() {
    if (!done.length) return;
    const card = done.pop();
    queue.unshift(card);
    draw();
    put(told, h("p", {}, h("b", {}, "Undone"), "How do you like it?"));
    if (card.rating !== null) await rate(card.image, null);
    askAgain();
  }

  const onkeydown = (event) => {
    if (!isShortcut(event)) return;
    if (pressed(event) !== undefined) answer(pressed(event));
    else if (["s", "S", "ArrowRight"].includes(event.key)) answer(null);
    else if (["z", "Z", "ArrowLeft"].includes(event.key)) undo();
  };
  addEventListener("keydown", onkeydown, { signal });
  await ask();
  onStatus(signal, () => queue.length < 2 && askAgain());
}
