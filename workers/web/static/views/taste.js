// This person's taste in words and photos, then the topics, with those that describe them first.

import { get } from "../api.js";
import { keepFresh } from "../changes.js";
import { blank, count, h, heading, put } from "../dom.js";
import { user } from "../library.js";
import { picture, shortName } from "../picture.js";
import { myRating } from "../ratings.js";
import { keepingFocus } from "../router.js";
import { view } from "../viewer.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const colourOf = (topic) => `oklch(72% 0.14 ${(70 + 150 * topic) % 360})`;

function strip(title, ids) {
  const photos = ids.map((image, index) => {
    const attributes = { type: "button", "aria-label": shortName(image), onclick: () => view(ids, index) };
    const photo = h("button.photo", attributes, picture(image, { lazy: true }));
    return h("li", { "data-image": image }, photo, myRating(image));
  });
  return h("div", {}, h("h3", {}, title), h("ul.strip", {}, photos));
}

function side(opening, words, images, plain) {
  return images.length > 0 && strip(words.length ? [`${opening}: `, h("b", {}, words.join(", "))] : plain, images);
}

function section({ topic, name, share, likes, dislikes, best, worst, mine }, compared) {
  const than = compared ? " than most" : "";
  return h(
    "section.topic",
    {},
    h(
      "header",
      {},
      h("h2", {}, h("span.dot", { style: { background: colourOf(topic) } }), name),
      compared &&
        h("p", {}, mine > 0 && h("b", {}, `${percent(mine)} likely yours · `), `${percent(share)} of everyone`),
    ),
    h(
      "div.strips",
      {},
      side(`Likes more${than}`, likes, best, `Likes these more${than}`),
      side(`Likes less${than}`, dislikes, worst, `Likes these less${than}`),
    ),
  );
}

function portrait({ more, less }) {
  const own = (verb, { words, images }) => side(`You like ${verb}`, words, images, `You like these ${verb}`);
  return h(
    "section.topic",
    {},
    h("header", {}, h("h2", {}, "Your taste"), h("p", {}, "Where you differ from what is usual")),
    h("div.strips", {}, own("more", more), own("less", less)),
  );
}

function mix(topics) {
  const own = topics.filter(({ mine }) => mine > 0);
  if (!own.length) return h("p.aside", {}, "None of the tastes that people here have describes you clearly.");
  const part = (share, background, name) => h("span", { style: { flexGrow: share, background } }, share > 0.2 && name);
  const words = own.map(({ name, mine }) => `${name} ${percent(mine)}`).join("; ");
  const rest = own.reduce((left, { mine }) => left - mine, 1);
  return [
    h("p.aside", {}, "How likely you are to share each taste that people here have"),
    h(
      "div.mix",
      { role: "img", "aria-label": `Your mix: ${words}` },
      own.map(({ topic, name, mine }) => part(mine, colourOf(topic), name)),
      rest >= 0.01 && part(rest, "var(--line)", ""),
    ),
  ];
}

function draw(main, [listed, described]) {
  const known = described.more.images.length > 0;
  const chance = (topic) => described.topics.find((each) => each.topic === topic)?.probability ?? 0;
  const topics = listed.topics.map((each) => ({ ...each, mine: chance(each.topic) }));
  topics.sort((one, two) => two.mine - one.mine);
  const { ratings } = described;
  const text = ratings ? `Going by your ${count(ratings, "rating")}` : "Rate some photos to see your own taste.";
  const onward = h("a.button.primary", { href: "#/rate" }, "Rate photos");
  put(
    main,
    heading("Taste", text),
    known && portrait(described),
    known && topics.length > 1 && mix(topics),
    topics.map((topic) => section(topic, topics.length > 1)),
    !topics.length && !known && blank("mix", "No taste yet", "It shows once you have rated a few photos.", onward),
    topics.length === 1 && h("p.aside", {}, "More tastes appear when groups of people disagree in the same way."),
  );
}

export function taste(main, signal) {
  let drawn = null;

  async function load() {
    const answers = await Promise.all([get("topics", { n: 5 }, signal), get("taste", { user: user(), n: 10 }, signal)]);
    // Shares move a little with everyone's ratings, which is no reason to draw the photos again.
    const shown = JSON.stringify(answers, (_, value) => (typeof value === "number" ? value.toFixed(2) : value));
    if (shown !== drawn) keepingFocus(() => draw(main, answers));
    drawn = shown;
  }

  return keepFresh(signal, load, ["ratings", "images"]);
}
