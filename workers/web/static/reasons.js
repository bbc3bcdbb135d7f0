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

// A photo that is in the feed for its predicted score alone has none of these.
export const REASONS = {
  similar: "like one you liked",
  crowd: "liked by people like you",
  popular: "popular",
  holdout: "popular",
  new: "new",
};

const DONE = {
  click: "You opened this",
  like: "You liked this",
  save: "You saved this",
  download: "You downloaded this",
  purchase: "You bought this",
  dislike: "You disliked this",
  shown: "You passed over this",
  keep: "You kept this in a cull",
};

const ABSENT = {
  rated: "you have rated it",
  liked: "you have chosen it already",
  disliked: "you disliked it",
  seen: "you have seen it in the last three days",
  hidden: "it is hidden",
  burst: "another frame of its burst stands for it",
  copy: "it is a near copy of one that you liked",
};

function citation({ image, interaction, rating, effect }) {
  const done = DONE[interaction] ?? (rating === undefined ? "You rated this highly" : `You gave ${spoken(rating)}`);
  const pull =
    effect &&
    h(`b.${effect < 0 ? "down" : "up"}`, {}, isLikes() ? (effect < 0 ? "against" : "for") : difference(effect));
  return h("li", {}, picture(image, { alt: shortName(image) }), h("span", {}, done), pull);
}

function sum({ score, shared, topics, personal, crowd }) {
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
  ];
}

function place({ why, absent }) {
  if (absent) return `Not in For you, as ${ABSENT[absent]}.`;
  return `Its place in For you: ${REASONS[why.reason] ?? "by its looks and your taste"}.`;
}

export function reasons(explanation) {
  const { resembles, flaws } = explanation;
  // With likes no size is shown, so a rating that hardly pulls would seem to count as much as the rest.
  const least = isLikes() ? Math.abs(explanation.because[0]?.effect) / 2 : 0;
  const because = explanation.because.filter(({ effect }) => Math.abs(effect) >= least);
  const faults = flaws.map((flaw) => h("li", {}, FLAWS[flaw] ?? flaw));
  const alike = resembles.filter(({ image }) => !because.some((each) => each.image === image));
  return [
    isLikes() ? h("h3", {}, "Why") : sum(explanation),
    h("p.place", {}, place(explanation)),
    flaws.length > 0 && [h("h3", {}, "Counted against it"), h("ul.flaws", {}, faults)],
    because.length > 0 && [h("h3", {}, "Your ratings that pull it most"), h("ul.because", {}, because.map(citation))],
    alike.length > 0 && [h("h3", {}, "It looks like"), h("ul.because", {}, alike.map(citation))],
  ];
}
