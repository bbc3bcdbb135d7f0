// The Library's controls for order and narrowing. They hold nothing: the address does.

import { h, icon, put } from "./dom.js";
import { library } from "./library.js";
import { FILTERS, ORDERS, orderOf, showsHidden, starFilters } from "./listing.js";
import { amend, go, place, recall, remember } from "./router.js";

/** Goes to the Library with these parameters changed, and the words as typed. The control that has the focus keeps it. */
export function narrow(changes) {
  const state = { control: document.activeElement.name, showsFilters: recall().showsFilters };
  const text = document.querySelector(".filters [name=text]").value.trim();
  go("library", { ...Object.fromEntries(place().query), text, ...changes }, state);
}

function options(pairs, chosen) {
  return pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

function menu(name, label, pairs, chosen) {
  const onchange = ({ target }) => narrow({ [name]: target.value });
  return h("select", { name, "aria-label": label, onchange }, options(pairs, chosen));
}

/** `redraw` is called when a date changes. A date is typed in pieces, so it makes no history entry. */
export function filterBar(query, redraw) {
  function day(name, label) {
    const onchange = ({ target }) => {
      // A date that is incomplete filters nothing.
      amend({ [name]: target.validity.valid ? target.value : null });
      redraw();
    };
    const limits = { min: "1000-01-01", max: "9998-12-31" };
    return h("label", {}, label, h("input", { type: "date", name, value: query.get(name), ...limits, onchange }));
  }

  function showFilters(showsFilters) {
    remember({ showsFilters });
    more.ariaExpanded = showsFilters;
  }

  function showFolders(folders) {
    const chosen = place().query.get("folder") ?? "";
    const pairs = folders.map(({ folder, images }) => [folder, `${folder} (${images.toLocaleString("en")})`]);
    if (chosen && !folders.some(({ folder }) => folder === chosen)) pairs.unshift([chosen, chosen]);
    // Replacing the options would close an open menu.
    if (folderMenu.length > 1 && document.activeElement === folderMenu) return;
    put(folderMenu, options([["", "All folders"], ...pairs], chosen));
  }

  const placeholder = library.status.reads_text ? "Words or a name" : "Name or keyword";
  const words = h("input", { type: "search", name: "text", "aria-label": "Words", placeholder, maxlength: 1000 });
  words.value = query.get("text") ?? "";
  words.addEventListener("input", () => !words.value && query.has("text") && narrow({ text: null }));
  const orders = Object.entries(ORDERS).filter(([order]) => order !== "showcase" || !showsHidden(query));
  const folderMenu = menu("folder", "Folder", [["", "All folders"]], "");
  const more = h(
    "button.quiet.more",
    { type: "button", onclick: () => showFilters(more.ariaExpanded !== "true") },
    "Filters",
  );
  showFilters(recall().showsFilters ?? FILTERS.some((name) => name !== "text" && query.has(name)));
  const onsubmit = (event) => {
    event.preventDefault();
    narrow({});
  };
  const element = h(
    "form.filters",
    { role: "search", onsubmit },
    h("div.words", {}, icon("search"), words),
    menu("order", "Order", orders, orderOf(query)),
    more,
    h(
      "div.narrowing",
      {},
      folderMenu,
      menu("stars", "My ratings", [["", "Any rating"], ...starFilters()], query.get("stars") ?? ""),
      h("div.days", {}, day("from", "From"), day("to", "To")),
    ),
    // Enter submits a form of several fields only if it has a submit button.
    h("button", { type: "submit", hidden: true }),
  );
  return { element, showFolders };
}
