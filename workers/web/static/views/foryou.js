// The best unrated photos, which change as ratings arrive.

import { get } from "../api.js";
import { onChange } from "../changes.js";
import { blank, count, h, heading, put } from "../dom.js";
import { Grid } from "../grid.js";
import { onStatus, stillShown, user } from "../library.js";
import { attempt } from "../notices.js";
import { shortName } from "../picture.js";
import { ratingOf } from "../ratings.js";
import { REASONS } from "../reasons.js";
import { place, recall, remember } from "../router.js";
import { badge, figure, isLikes } from "../stars.js";
import { opener } from "../viewer.js";

const PAGE = 96;

function subtitle(ratings) {
  if (ratings) return `The best photos that you have not rated, going by your ${count(ratings, "rating")}`;
  return ["Some photos to start with. ", h("a", { href: "#/rate" }, "Rate a few"), " to make them yours."];
}

/** Photos do not move while one is open, or once the reader has gone down the page. */
function isCalm() {
  return scrollY < innerHeight / 2 && !place().photo;
}

export async function forYou(main, signal) {
  const [top, bottom] = [h("div"), h("div")];
  // The history entry keeps the list, as the same request would give another order after a rating.
  let list = recall().list;
  let isOutdated = Boolean(list);
  const grid = new Grid({
    label: "Photos for you",
    signal,
    tile: ({ image }) => [opener(image, "", grid), h("span.corner")],
    update({ children: [photo, corner] }, { image, score, why }) {
      const reason = isLikes() && REASONS[why.reason];
      put(corner, reason ? h("span.reason", {}, reason) : badge(score));
      photo.ariaLabel = [shortName(image), isLikes() ? reason : `predicted ${figure(score)}`]
        .filter(Boolean)
        .join(", ");
    },
    more: () => attempt("No more photos", more),
  });

  function show(changes) {
    const before = top.firstChild && list.ratings;
    list = { ...list, ...changes };
    remember({ list });
    if (before !== list.ratings) put(top, heading("For you", subtitle(list.ratings)));
    put(bottom, !list.results.length && blank("check", "Nothing more to suggest", "New photos will show up here."));
    grid.show(list.results);
  }

  async function firstPage() {
    const asked = [get("recommendations", { user: user(), n: PAGE }, signal), get("users", { id: user() }, signal)];
    const [{ results, next }, { ratings }] = await Promise.all(asked);
    return { results, next, ratings };
  }

  async function more() {
    const cursor = list.next;
    if (!cursor) return;
    const { results, next } = await get("recommendations", { user: user(), n: PAGE, cursor }, signal);
    if (cursor !== list.next) return;
    const listed = new Set(list.results.map((each) => each.image));
    const fresh = results.filter(({ image }) => !listed.has(image) && !ratingOf(image));
    show({ results: [...list.results, ...fresh], next });
  }

  async function dropMissing() {
    const checked = list.results;
    const kept = new Set(await stillShown(checked, signal));
    const missing = new Set(checked.filter((each) => !kept.has(each)));
    if (missing.size) show({ results: list.results.filter((each) => !missing.has(each)) });
  }

  async function reload(kinds) {
    isOutdated = true;
    const page = isCalm() && (await firstPage());
    if (page && isCalm()) {
      isOutdated = false;
      show(page);
    } else if (kinds.has("images")) await dropMissing();
  }

  put(main, top, grid.element, bottom);
  show(list ?? (await firstPage()));
  if (isOutdated) await dropMissing();
  const renew = onChange(signal, reload, ["ratings", "images"]);
  onStatus(signal, () => isOutdated && isCalm() && renew());
}
