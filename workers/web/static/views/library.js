// The whole library: in order, narrowed, and with photos to select. The address holds all but the selection.

import { downloadList, downloadOriginals, removeUploads, setHidden } from "../bulk.js";
import { onChange } from "../changes.js";
import { blank, count, h, heading, iconButton, put } from "../dom.js";
import { filterBar, narrow } from "../filters.js";
import { Grid } from "../grid.js";
import { isGuest, library, onStatus, stillShown } from "../library.js";
import { FILTERS, listingOf, ORDERS, orderOf, showsHidden } from "../listing.js";
import { picture, shortName } from "../picture.js";
import { link, place, recall, router } from "../router.js";
import { Selection } from "../selection.js";
import { folderPicker } from "../uploads.js";
import { view } from "../viewer.js";

// The last listing, with the state of the history entry that showed it, so that Back finds the same order at once.
let last = null;

function monthName(month) {
  if (month === null) return "No date";
  return new Date(`${month}-01T00:00Z`).toLocaleString("en", { month: "long", year: "numeric", timeZone: "UTC" });
}

/** A menu that names the month at the top of the window, and jumps to another. */
function monthMenu(grid, signal) {
  let months = [];
  const element = h("select.months", { "aria-label": "Jump to a month", hidden: true });
  element.addEventListener("change", () => {
    const { offset } = months[element.selectedIndex];
    scrollTo(0, grid.topOf(offset));
    grid.prepare(grid.items[offset].image);
  });
  function follow() {
    const top = grid.topOf(grid.firstInView());
    const named = months[element.selectedIndex];
    // Several months may begin in one row, and the last ones cannot reach the top.
    const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
    if (named && scrollY > 0 && (grid.topOf(named.offset) === top || (isAtEnd && grid.topOf(named.offset) > top)))
      return;
    element.selectedIndex = months.findLastIndex(({ offset }) => offset <= grid.firstInView());
  }
  function show(listed) {
    if (JSON.stringify(listed) === JSON.stringify(months)) return;
    months = listed;
    put(
      element,
      months.map(({ month }) => h("option", {}, monthName(month))),
    );
    element.hidden = months.length < 2;
    follow();
  }
  addEventListener("scroll", follow, { signal, passive: true });
  return { element, show };
}

function headingOf(query, summary) {
  if (showsHidden(query))
    return heading("Hidden", summary, h("div.tools", {}, h("a.button.quiet", { href: link("library") }, "All photos")));
  const mayAdd = !isGuest() && library.status.encoder !== "none";
  const best = h("button.primary", { type: "button", onclick: () => narrow({ order: "showcase" }) }, ORDERS.showcase);
  const tools = h(
    "div.tools",
    {},
    mayAdd && folderPicker(),
    !isGuest() && h("a.button.quiet", { href: link("library", { hidden: 1 }) }, "Hidden"),
    orderOf(query) !== "showcase" && best,
  );
  return heading(orderOf(query) === "showcase" ? "Your best" : "Library", summary, tools);
}

function nothing(query) {
  if (FILTERS.some((name) => query.has(name))) {
    const onclick = () => narrow(Object.fromEntries(FILTERS.map((name) => [name, null])));
    const [from, to] = [query.get("from"), query.get("to")];
    const dated = from && to && from > to ? "From is later than To." : "A date leaves out photos that have none.";
    const text = from || to ? dated : "Try fewer filters.";
    return blank(
      "search",
      "No photo matches",
      text,
      h("button.primary", { type: "button", onclick }, "Clear the filters"),
    );
  }
  if (showsHidden(query)) return blank("check", "Nothing is hidden", "Photos that you hide wait here.");
  return blank("photo", "No photos to show", "They are hidden, or none of them is among your best.");
}

/** The bar of actions. They apply to the selection or, among the best with none selected, to all. */
function actionBar(query, grid, selection) {
  const hidden = showsHidden(query);
  const targets = () => (selection.size ? selection.ids : grid.items.map(({ image }) => image));
  let isBusy = false;
  function action(kind, label, act) {
    const onclick = async () => {
      if (isBusy) return;
      isBusy = true;
      await act(targets());
      isBusy = false;
    };
    return h(`button.${kind}`, { type: "button", onclick }, label);
  }
  const tally = h("span", { role: "status" });
  const clear = iconButton("cross", "Select none", () => selection.clear(), "bare");
  const all = h("button.quiet", { type: "button", onclick: () => selection.all() }, "Select all");
  const changes = isGuest()
    ? []
    : [
        action("quiet", hidden ? "Unhide" : "Hide", (ids) => setHidden(ids, !hidden)),
        action("quiet", "Remove", removeUploads),
      ];
  const downloads = [
    action("quiet", "List", downloadList),
    !isGuest() && action("primary", "Download", downloadOriginals),
  ];
  const element = h(
    "div.actions.bulk",
    { hidden: true },
    h("div", {}, clear, tally, all),
    h("div", {}, changes, downloads),
  );

  function draw() {
    const hadFocus = element.contains(document.activeElement);
    element.hidden = !(selection.size || (orderOf(query) === "showcase" && grid.items.length));
    for (const button of [clear, ...changes]) button.hidden = !selection.size;
    all.hidden = !selection.size || selection.size === grid.items.length;
    const text = selection.size ? `${selection.size.toLocaleString("en")} selected` : count(grid.items.length, "photo");
    if (tally.textContent !== text) put(tally, text);
    if (hadFocus && (!element.contains(document.activeElement) || document.activeElement.closest("[hidden]")))
      grid.focus(undefined, { preventScroll: true });
  }
  return { element, draw };
}

function selectableGrid(selection, hidden, signal) {
  const imageOf = (element) => element.closest("[data-image]")?.dataset.image;
  const select = (event, image) => (event.shiftKey ? selection.extendTo(image) : selection.toggle(image));

  function tile({ image }) {
    const onclick = (event) => {
      const selects = event.shiftKey || event.ctrlKey || event.metaKey || (event.detail > 0 && selection.size > 0);
      if (selects || hidden) return select(event, image);
      const ids = grid.items.map((item) => item.image);
      view(ids, ids.indexOf(image));
    };
    return [
      h("button.photo", { type: "button", "aria-label": shortName(image), onclick }, picture(image, { hidden })),
      iconButton("check", `Select ${shortName(image)}`, (event) => select(event, image), "round.select"),
    ];
  }

  function update(element) {
    element.querySelector(".select").ariaPressed = selection.has(imageOf(element));
  }

  // The grid's own listener has moved the focus by now.
  function onTileKey(event) {
    const [from, to] = [imageOf(event.target), imageOf(document.activeElement)];
    if (event.shiftKey && event.defaultPrevented) selection.extendTo(to, from);
    if (event.key !== " ") return;
    event.preventDefault();
    if (!event.repeat) select(event, from);
  }

  function onPageKey(event) {
    if (event.target.closest("input, select, dialog") || document.querySelector("dialog[open]")) return;
    if (event.key === "Escape") selection.clear();
    if (event.key.toLowerCase() !== "a" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    selection.all();
  }

  const grid = new Grid({ label: hidden ? "Hidden photos" : "Photos", signal, tile, update });
  grid.element.classList.add("selectable");
  grid.element.addEventListener("keydown", onTileKey);
  // Firefox clicks a button when Space is let go, whatever became of the press.
  grid.element.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
  addEventListener("keydown", onPageKey, { signal });
  return grid;
}

/** Shows other items, and keeps the first photo in the window that is still there where it was. */
function showInPlace(grid, items) {
  const places = scrollY > grid.topOf(0) && new Map(items.map(({ image }, index) => [image, index]));
  const first = grid.firstInView();
  const anchor = places ? grid.items.findIndex(({ image }, index) => index >= first && places.has(image)) : -1;
  if (anchor < 0) return grid.show(items);
  const [index, offset] = [places.get(grid.items[anchor].image), scrollY - grid.topOf(anchor)];
  grid.show(items);
  scrollTo(0, grid.topOf(index) + offset);
}

/** The new results in the order of the old, with those that are new at the end. */
function inOldOrder(old, results) {
  const places = new Map(old.map(({ image }, index) => [image, index]));
  return results.toSorted((one, two) => (places.get(one.image) ?? old.length) - (places.get(two.image) ?? old.length));
}

export async function photoLibrary(main, signal) {
  const { query } = place();
  const isByTaste = ["best", "showcase"].includes(orderOf(query));
  let shown = { query: String(query), total: null };
  let isOutdated = false;

  const selection = new Selection(() => {
    for (const tile of grid.element.children) grid.update(tile);
    actions.draw();
  });
  const grid = selectableGrid(selection, showsHidden(query), signal);
  const actions = actionBar(query, grid, selection);
  const months = monthMenu(grid, signal);
  const filters = filterBar(query, () => renew());
  const [summary, bottom] = [h("span", { "aria-live": "polite" }, "Loading…"), h("div")];

  /** An order by taste changes with every rating, so it waits until nobody is in the middle of it. */
  function isCalm() {
    return scrollY < innerHeight / 2 && !selection.size;
  }

  function show(listing) {
    shown = listing;
    last = { state: recall(), listing };
    const of =
      listing.results.length < listing.total ? ` of ${listing.total.toLocaleString("en")}, chosen for variety` : "";
    const text = `${count(listing.results.length, "photo")}${orderOf(query) === "showcase" ? of : ""}`;
    if (summary.textContent !== text) put(summary, text);
    put(bottom, !listing.results.length && nothing(place().query));
    showInPlace(grid, listing.results);
    selection.among(listing.results.map(({ image }) => image));
    filters.showFolders(listing.folders);
    months.show(listing.months);
  }

  async function load() {
    const asked = place().query;
    return { ...(await listingOf(asked, signal)), query: String(asked) };
  }

  async function reload(kinds) {
    const isNeeded = kinds.has("images") || query.has("stars") || (isByTaste && isCalm());
    if (!isNeeded || place().photo) {
      isOutdated ||= isNeeded || isByTaste;
      return;
    }
    isOutdated = false;
    const listing = await load();
    isOutdated = Boolean(place().photo) || (isByTaste && !isCalm() && listing.query === shown.query);
    if (place().photo) return;
    // The best are a choice, which must not be made anew under a selection.
    const kept = isOutdated && orderOf(query) === "showcase" ? await stillShown(shown.results, signal) : null;
    show(isOutdated ? { ...listing, results: kept ?? inOldOrder(shown.results, listing.results) } : listing);
  }

  put(
    main,
    headingOf(query, summary),
    filters.element,
    h("div.jump", {}, months.element),
    grid.element,
    bottom,
    actions.element,
  );
  const isReturn = last?.state === recall();
  if (!isReturn && recall().control) filters.element.elements[recall().control]?.focus();
  const first = isReturn ? Promise.resolve(last.listing) : load();
  const renew = onChange(
    signal,
    reload,
    ["images", "ratings"],
    first.catch(() => {}),
  );
  show(await first);
  // With the next status, by when the scroll is restored.
  let isDue = isReturn;
  router.addEventListener("photo", () => !place().photo && isOutdated && renew(), { signal });
  onStatus(signal, () => {
    if (isDue || (isOutdated && isCalm() && !place().photo)) renew();
    isDue = false;
  });
}
