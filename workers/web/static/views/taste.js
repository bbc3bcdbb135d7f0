// This person's taste in words and photos, then the topics and their mix of them.

import { get } from "../api.js";
import { keepFresh } from "../changes.js";
import { blank, count, h, heading, put } from "../dom.js";
import { user } from "../library.js";
import { picture, shortName } from "../picture.js";
import { myRating } from "../ratings.js";
import { keepingFocus } from "../router.js";
import { view } from "../viewer.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const nameOf = (topic) => `Taste ${String.fromCharCode(65 + topic)}`;
const colourOf = (topic) => `oklch(72% 0.14 ${(70 + 150 * topic) % 360})`;

function strip(title, ids) {
  const photos = ids.map((image, index) => {
    const attributes = { type: "button", "aria-label": shortName(image), onclick: () => view(ids, index) };
    const photo = h("button.photo", attributes, picture(image, { lazy: true }));
    return h("li", { "data-image": image }, photo, myRating(image));
  });
  return h("div", {}, h("h3", {}, title), h("ul.strip", {}, photos));
}

function section({ topic, share, best, worst, mine }, rated, compared) {
  return h(
    "section.topic",
    {},
    h(
      "header",
      {},
      h("h2", {}, h("span.dot", { style: { background: colourOf(topic) } }), nameOf(topic)),
      h("p", {}, rated && compared && h("b", {}, `${percent(mine)} of you · `), `${percent(share)} of everyone`),
    ),
    h("div.strips", {}, strip("Likes more than most", best), strip("Likes less than most", worst)),
  );
}

function portrait({ more, less }) {
  const side = (verb, { words, images }) =>
    images.length > 0 &&
    strip(words.length ? [`You like ${verb}: `, h("b", {}, words.join(", "))] : `You like these ${verb}`, images);
  return h(
    "section.topic",
    {},
    h("header", {}, h("h2", {}, "Your taste"), h("p", {}, "Where you differ from what is usual")),
    h("div.strips", {}, side("more", more), side("less", less)),
  );
}

function mix(topics) {
  const parts = topics
    .filter(({ mine }) => mine >= 0.01)
    .map(({ topic, mine }) =>
      h("span", { style: { flexGrow: mine, background: colourOf(topic) } }, mine > 0.1 && nameOf(topic).slice(-1)),
    );
  const words = topics.map(({ topic, mine }) => `${nameOf(topic)} ${percent(mine)}`).join(", ");
  return h("div.mix", { role: "img", "aria-label": `Your mix: ${words}` }, parts);
}

function draw(main, [listed, own, described]) {
  const known = described.more.images.length > 0;
  const topics = listed.topics.map((each) => ({ ...each, mine: own.topics[each.topic] }));
  const rated = own.ratings > 0;
  if (rated) topics.sort((one, two) => two.mine - one.mine);
  const text = rated ? `Going by your ${count(own.ratings, "rating")}` : "Rate some photos to see your own taste.";
  const onward = h("a.button.primary", { href: "#/rate" }, "Rate photos");
  put(
    main,
    heading("Taste", text),
    known && portrait(described),
    rated && topics.length > 0 && [h("p.aside", {}, "Your mix of the tastes that people here have"), mix(topics)],
    topics.map((topic) => section(topic, rated, topics.length > 1)),
    !topics.length && !known && blank("mix", "No taste yet", "It shows once you have rated a few photos.", onward),
    topics.length === 1 && h("p.aside", {}, "More tastes appear as more people give twenty ratings or more."),
  );
}

export function taste(main, signal) {
  let drawn = null;

  async function load() {
    const answers = await Promise.all([
      get("topics", { n: 5 }, signal),
      get("users", { id: user() }, signal),
      get("taste", { user: user(), n: 10 }, signal),
    ]);
    // Shares move a little with everyone's ratings, which is no reason to draw the photos again.
    const shown = JSON.stringify(answers, (_, value) => (typeof value === "number" ? value.toFixed(2) : value));
    if (shown !== drawn) keepingFocus(() => draw(main, answers));
    drawn = shown;
  }

  return keepFresh(signal, load, ["ratings", "images"]);
}
