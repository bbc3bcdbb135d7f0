// An explanation of a score, in words.

import { h } from "./dom.js";
import { picture, shortName } from "./picture.js";
import { badge, difference, figure, isLikes, spoken } from "./stars.js";

const FLAWS = {
  blurred: "It looks blurred",
  dark: "It is dark",
  overexposed: "It is overexposed",
  "worse frame of a burst": "Its burst has a better frame",
  screenshot: "It looks like a screenshot",
  document: "It looks like a document",
  accident: "It looks taken by accident",
};

function line(name, value) {
  return h("div", {}, h("dt", {}, name), h("dd", {}, value));
}

function citation({ image, rating, effect }) {
  return h(
    "li",
    {},
    picture(image, { alt: shortName(image) }),
    h("span", {}, isLikes() ? spoken(rating) : `You gave ${spoken(rating)}`),
    h(`b.${effect < 0 ? "down" : "up"}`, {}, difference(effect)),
  );
}

export function reasons({ score, shared, topics, personal, because, crowd, flaws }) {
  const faults = flaws.map((flaw) => h("li", {}, FLAWS[flaw] ?? flaw));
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
    flaws.length > 0 && [h("h3", {}, "Counted against it"), h("ul.flaws", {}, faults)],
    because.length > 0 && [h("h3", {}, "Your ratings that pull it most"), h("ul.because", {}, because.map(citation))],
  ];
}
