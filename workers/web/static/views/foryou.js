// The best unrated photos, which change as ratings arrive.

import { get } from "../api.js";
import { blank, count, h, heading, put } from "../dom.js";
import { Grid } from "../grid.js";
import { library, onStatus, user } from "../library.js";
import { report } from "../notices.js";
import { flush } from "../outbox.js";
import { shortName } from "../picture.js";
import { badge, figure, isLikes } from "../stars.js";
import { opener } from "../viewer.js";

const PAGE = 96;
// A photo that is here by its predicted score alone shows that score.
const REASONS = {
  similar: "like one you liked",
  crowd: "liked by people like you",
  popular: "popular",
  holdout: "popular",
  new: "new",
};

export async function forYou(main, signal) {
  const [top, bottom] = [h("div"), h("div")];
  let [shown, next] = [null, null];
  const failed = (error) => error.passing || report("The photos could not be renewed", error);
  const grid = new Grid({
    label: "Photos for you",
    signal,
    tile: ({ image }) => [opener(image, "", grid, () => flush().then(load).catch(failed)), h("span.corner")],
    update(element, { image, score, why }) {
      const reason = isLikes() && REASONS[why.reason];
      put(element.lastChild, reason ? h("span.reason", {}, reason) : badge(score));
      element.firstChild.ariaLabel = `${shortName(image)}, ${reason || `predicted ${figure(score)}`}`;
    },
    more: () => more().catch(failed),
  });
  const state = () => `${library.status.ratings} ${library.status.images} ${library.status.fitting > 0}`;

  async function load() {
    shown = state();
    const asked = [get("recommendations", { user: user(), n: PAGE }, signal), get("users", { id: user() }, signal)];
    const [page, { ratings }] = await Promise.all(asked);
    const text = ratings
      ? `The best photos that you have not rated, going by your ${count(ratings, "rating")}`
      : ["Some photos to start with. ", h("a", { href: "#/rate" }, "Rate a few"), " to make them yours."];
    put(top, heading("For you", text));
    put(bottom, !page.results.length && blank("check", "You have rated everything", "New photos will show up here."));
    next = page.next;
    grid.show(page.results);
  }

  async function more() {
    const cursor = next;
    if (!cursor) return;
    const page = await get("recommendations", { user: user(), n: PAGE, cursor }, signal);
    if (cursor !== next) return;
    next = page.next;
    grid.show([...grid.items, ...page.results]);
  }

  put(main, top, grid.element, bottom);
  await load();
  // Photos do not move while one is open, or once the reader has gone down the page.
  const isCalm = () => scrollY < innerHeight / 2 && !document.querySelector("dialog");
  onStatus(signal, () => state() !== shown && isCalm() && load().catch(failed));
}
