// One image, large: rate it, see why it scores as it does, or look for its like.

import { get } from "./api.js";
import { h, icon, iconButton, isShortcut, put } from "./dom.js";
import { user } from "./library.js";
import { report } from "./notices.js";
import { rate } from "./outbox.js";
import { largePicture, picture, shortName } from "./picture.js";
import { go, openOverlay } from "./router.js";
import { badge, difference, figure, isLikes, pressed, spoken, starBar } from "./stars.js";

function reasons({ score, shared, topics, personal, because, crowd, flaws }) {
  const line = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return [
    h("p.prediction", {}, badge(score), "predicted for you"),
    h("h3", {}, "Why"),
    h(
      "dl.sum",
      {},
      line(crowd ? "Going by other people" : "Before any rating", figure(shared)),
      crowd && line("People with your taste", difference(topics)),
      line("Your own ratings", difference(personal)),
    ),
    flaws.length > 0 && h("p.flaws", {}, `Counted against it: ${flaws.join(", ")}`),
    because.length > 0 && h("h3", {}, "Your ratings that pull it most"),
    h(
      "ul.because",
      {},
      because.map(({ image, rating, effect }) =>
        h(
          "li",
          {},
          picture(image, { alt: shortName(image) }),
          h("span", {}, isLikes() ? spoken(rating) : `You gave ${spoken(rating)}`),
          h(`b.${effect < 0 ? "down" : "up"}`, {}, difference(effect)),
        ),
      ),
    ),
  ];
}

/** Shows `ids[start]`, and the others by the arrow keys. Resolves when it has closed. */
export function view(ids, start) {
  let index = start;
  let given = null;
  const [stage, title, why] = [h("div.stage"), h("h2", { "aria-live": "polite" }), h("div.why")];
  const stars = starBar(choose);
  const previous = iconButton("left", "Previous photo", () => show(index - 1), "round.previous");
  const next = iconButton("right", "Next photo", () => show(index + 1), "round.next");
  const similar = () => go("search", { image: ids[index] });
  const dialog = h(
    "dialog.viewer",
    { "aria-label": "Photo", onkeydown },
    iconButton("cross", "Close", () => dialog.close(), "round.close"),
    h("div.screen", {}, stage, previous, next),
    h(
      "div.panel",
      {},
      title,
      stars.element,
      h("button.wide", { type: "button", onclick: similar }, icon("search"), "Find similar"),
      why,
    ),
  );

  function show(wanted) {
    if (!(wanted in ids)) return;
    [index, given] = [wanted, null];
    put(stage, largePicture(ids[index]));
    put(title, ids[index]);
    previous.ariaDisabled = index === 0;
    next.ariaDisabled = index === ids.length - 1;
    stars.show(null);
    explain(ids[index]);
  }

  async function explain(image) {
    try {
      const explanation = await get("explanation", { user: user(), image });
      if (image !== ids[index]) return;
      given ??= explanation.rating;
      stars.show(given);
      put(why, reasons(explanation));
    } catch (error) {
      put(why);
      if (!error.passing) report("There is no score", error);
    }
  }

  async function choose(rating) {
    const image = ids[index];
    // Passing never overwrites a like, and choosing a rating again takes it back.
    if (given === rating || (isLikes() && given)) rate(image, null);
    given = given === rating ? null : rating;
    stars.show(given);
    await rate(image, given);
    await explain(image);
  }

  function onkeydown(event) {
    if (!isShortcut(event)) return;
    if (pressed(event) !== undefined) choose(pressed(event));
    else if (event.key === "ArrowLeft") show(index - 1);
    else if (event.key === "ArrowRight") show(index + 1);
  }

  show(start);
  return openOverlay(dialog);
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
