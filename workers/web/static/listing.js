// The photos that an address of the Library stands for: #/library?order=best&folder=trip&from=2024-06-01&stars=4.

import { post } from "./api.js";
import { isGuest, user } from "./library.js";
import { choices, isLikes } from "./stars.js";

export const SHOWCASE = 50;
export const FILTERS = ["text", "folder", "from", "to", "stars"];
export const ORDERS = {
  newest: "Newest first",
  oldest: "Oldest first",
  added: "Last added",
  best: "Best first",
  showcase: `My best ${SHOWCASE}`,
};

const LONGEST_PAGE = 100_000;

export function showsHidden(query) {
  return query.has("hidden") && !isGuest();
}

export function orderOf(query) {
  const order = query.get("order");
  return Object.hasOwn(ORDERS, order) && !(order === "showcase" && showsHidden(query)) ? order : "newest";
}

/** The choices of the filter by the user's own ratings, each with its label and its test. */
export function starFilters() {
  const unrated = ["none", "Not rated", { $exists: false }];
  if (isLikes()) return [["liked", "Liked", 1], ["passed", "Passed", 0], unrated];
  // A rating counts as the nearest number of stars, as on a finer scale it may lie between two.
  const between = (stars) => (choices()[stars - 1] + choices()[stars]) / 2;
  return [
    ["5", "5 stars", { $gte: between(4) }],
    ["4", "4 stars or more", { $gte: between(3) }],
    ["3", "3 stars or more", { $gte: between(2) }],
    ["low", "1 or 2 stars", { $lt: between(2) }],
    ["any", "Rated", { $exists: true }],
    unrated,
  ];
}

function filterOf(query) {
  const [from, to] = [query.get("from") || undefined, query.get("to") || undefined];
  const rating = starFilters().find(([name]) => name === query.get("stars"))?.[2];
  const taken = (from || to) && { $gte: from, $lte: to };
  const where = rating === undefined && !taken ? undefined : { rating, taken };
  return {
    user: user(),
    text: query.get("text")?.trim() || undefined,
    folder: query.get("folder") || undefined,
    where,
  };
}

function page(query, offset, n, signal) {
  const order = orderOf(query) === "showcase" ? "newest" : orderOf(query);
  return post("listings", { ...filterOf(query), order, hidden: showsHidden(query), offset, n }, signal);
}

/** `{results, total, months, folders}`, with all the results, so that the grid has its true height from the start. */
export async function listingOf(query, signal) {
  if (orderOf(query) === "showcase") return showcaseOf(query, signal);
  const listing = await page(query, 0, LONGEST_PAGE, signal);
  for (let offset = LONGEST_PAGE; offset < listing.total; offset += LONGEST_PAGE) {
    const listed = new Set(listing.results.map(({ image }) => image));
    const { results } = await page(query, offset, LONGEST_PAGE, signal);
    listing.results = listing.results.concat(results.filter(({ image }) => !listed.has(image)));
  }
  return listing;
}

async function showcaseOf(query, signal) {
  const filter = filterOf(query);
  const asked = [page(query, 0, 1, signal), post("best", { ...filter, n: SHOWCASE }, signal)];
  const [listing, { results }] = await Promise.all(asked);
  return { ...listing, results, months: [] };
}
