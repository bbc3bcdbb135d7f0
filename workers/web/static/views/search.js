// The two-step search. The address holds the query, and each page of results is a history entry with its marks.

import { get, post } from "../api.js";
import { keepFresh, onChange } from "../changes.js";
import { blank, h, heading, icon, iconButton, isShortcut, put } from "../dom.js";
import { Grid } from "../grid.js";
import { library, stillShown, user } from "../library.js";
import { attempt, plainly } from "../notices.js";
import { picture, shortName } from "../picture.js";
import { go, place, recall, remember } from "../router.js";
import { filePicker } from "../uploads.js";
import { opener, view } from "../viewer.js";

const [FIRST_PAGE, LATER_PAGES] = [24, 60];
const [MOST_DISMISSED, LONGEST_PAGE] = [1000, 1000];
const LAST_ADDED = 200;

/** A page of results. `picks` came from earlier pages, and lead this one. `selected` and `rejected` are all that stand. */
function firstPage({ session, results, next, taught, nothing_fits: nothingFits }) {
  return { session, results, next, taught, nothingFits, picks: [], selected: [], rejected: [], dismissed: [] };
}

/** The picture that the view is about to search by. */
let dropped = null;

export function searchByFile(file) {
  dropped = file;
  go("search", { file: file.name || "pasted" });
}

function openSession(query, signal, file = null) {
  if (file) {
    const form = new FormData();
    form.append("file", file, file.name || "pasted");
    form.append("user", user());
    return post("sessions", form, signal);
  }
  const kind = query.get("text") ? "text" : "image";
  return post("sessions", { [kind]: query.get(kind), avoid: query.get("avoid"), user: user(), n: FIRST_PAGE }, signal);
}

/** Makes the session's marks those of this page. After Back, that withdraws what later pages had said. */
async function select({ session, selected, rejected, dismissed, n = LATER_PAGES }, signal) {
  const storage = `marks:${session}`;
  const before = JSON.parse(sessionStorage.getItem(storage)) ?? { marked: [], rejected: [] };
  const marked = [...selected, ...rejected];
  const withdrawn = before.marked.filter((image) => !marked.includes(image));
  const newlyRejected = rejected.filter((image) => !before.rejected.includes(image));
  // The service may take a request whose answer is lost.
  const surelyRejected = before.rejected.filter((image) => rejected.includes(image));
  sessionStorage.setItem(storage, JSON.stringify({ marked: [...marked, ...withdrawn], rejected: surelyRejected }));
  const said = { selected, rejected: newlyRejected, withdrawn, dismissed };
  const { results } = await post("selections", { session, ...said, n }, signal);
  sessionStorage.setItem(storage, JSON.stringify({ marked, rejected }));
  return { session, results };
}

/** As `select`, in a new session if this one has expired. */
async function selectOrReopen(query, page, signal) {
  try {
    return await select(page, signal);
  } catch (error) {
    if (error.status !== 404) throw error;
    if (query.has("file")) throw new Error("it has expired; drop the picture again");
    const { session } = await openSession(query, signal);
    return select({ ...page, session }, signal);
  }
}

function searchBar(query) {
  const text = query.get("text");
  const { reads_text: readsText, encoder } = library.status;
  const placeholder = readsText ? "Describe a photo, or drop or paste one" : "A name or a keyword, or drop a picture";
  const input = h("input", { type: "search", "aria-label": "Search by words", placeholder, value: text });
  Object.assign(input, { maxLength: 1000 });
  const without = h("input.avoid", { type: "search", "aria-label": "Words to avoid", placeholder: "Avoid…" });
  Object.assign(without, { value: query.get("avoid") ?? "", maxLength: 1000 });
  const onsubmit = (event) => {
    event.preventDefault();
    const avoid = without.value.trim() ? { avoid: without.value } : {};
    if (input.value.trim()) go("search", { text: input.value, ...avoid });
    else go("search", query.has("image") ? { image: query.get("image"), ...avoid } : {});
  };
  const byFile = filePicker("bare", "photo", "Search by a picture", ([file]) => file && searchByFile(file), false);
  // Enter submits a form of two fields only if it has a submit button.
  const submit = h("button", { type: "submit", hidden: true });
  const fields = [icon("search"), input, readsText && !query.has("file") && without, submit];
  return h("form.searchbar", { role: "search", onsubmit }, ...fields, encoder !== "none" && byFile);
}

async function browse(main, signal) {
  const grid = new Grid({ label: "Last added", signal, tile: ({ image }) => opener(image, shortName(image), grid) });
  const text = ["Open one to find its like. The ", h("a", { href: "#/library" }, "Library"), " has them all."];
  main.append(heading("Last added", text), grid.element);
  const load = async () => grid.show((await post("listings", { order: "added", n: LAST_ADDED }, signal)).results);
  await keepFresh(signal, load, ["images"]);
}

function hint({ picks, refined, nothingFits, results }) {
  if (!results.length) return "There are no more photos to show.";
  if (nothingFits) return "Nothing seems to fit these words. These are the nearest photos; pick any that do fit.";
  if (!refined) return "Pick the ones that you mean, and it finds more. It remembers them for your next search.";
  if (picks.length) return "Your picks, and then photos closer to them. Change the marks to refine again.";
  return "Other photos, then. Pick any that come close.";
}

function describe(query, state) {
  const what = query.has("text")
    ? `“${query.get("text")}”`
    : `Like ${shortName(query.get("image") ?? query.get("file"))}`;
  const examples = query.getAll("image");
  const strip = examples.map((image) => h("li", {}, picture(image, { alt: shortName(image) })));
  return heading(what, hint(state), strip.length > 0 && h("ul.examples", { "aria-label": "Searched by" }, strip));
}

const counted = (images, noun) => images.length && `${images.length} ${noun}${images.length > 1 ? "s" : ""}`;

/** What the person has taught this search before, with a way to forget it. */
function lesson(query, { session, taught: { selected = [], rejected = [] } = {} }, signal) {
  const withdrawn = [...selected, ...rejected];
  if (!withdrawn.length) return "";
  const forget = () =>
    attempt("It was not forgotten", async () => {
      const open = query.has("file") ? session : (await openSession(query, signal)).session;
      const { results } = await post("selections?wait=true", { session: open, selected: [], withdrawn }, signal);
      const answer = query.has("file") ? { session, results } : await openSession(query, signal);
      go("search", query, { page: firstPage(answer) });
    });
  const strip = (label, images) =>
    images.length > 0 &&
    h(
      "figure",
      {},
      h("figcaption", {}, label),
      h(
        "ul.examples",
        {},
        images.map((image) => h("li", {}, picture(image, { alt: shortName(image) }))),
      ),
    );
  const said = [counted(selected, "pick"), counted(rejected, "wrong photo")].filter(Boolean).join(" and ");
  const summary = h("summary", {}, `You have taught this search ${said}`);
  const button = h("button.wide", { type: "button", onclick: forget }, "Forget this");
  return h("details.lesson", {}, summary, strip("Picked", selected), strip("Marked as wrong", rejected), button);
}

let turn = Promise.resolve();

/** Marks are sent as they are made, in their order, and also after the view is left. */
function inTurn(failure, step) {
  turn = turn.then(() => attempt(failure, step));
  return turn;
}

function results(main, signal, query, state) {
  const tally = h("span", { role: "status" });
  const refining = h("button.primary", { type: "button", onclick: () => refine(state.dismissed) }, "Refine");
  // It comes after the last photo, so that it is said only of photos that were seen.
  const refusing = h("button.wide.refusal", { type: "button", onclick: refuse }, "None of these");
  let items = [...state.picks, ...state.results];
  const extending = h("button.wide.refusal", { type: "button", onclick: more }, "More results");
  let isBusy = false;
  const ids = () => items.map((each) => each.image);

  function mark(image, list) {
    const had = state[list].includes(image);
    for (const each of ["selected", "rejected"]) state[each] = state[each].filter((id) => id !== image);
    if (!had) state[list].push(image);
    draw();
    inTurn("Your mark was not saved", async () => {
      ({ session: state.session } = await selectOrReopen(query, { ...state, dismissed: [], n: 1 }));
    });
  }

  function tile({ image, copies = [] }) {
    const [name, enlarge] = [shortName(image), () => view(ids(), ids().indexOf(image))];
    const onkeydown = (event) => {
      if (isShortcut(event) && !event.repeat) ({ x: () => mark(image, "rejected"), v: enlarge })[event.key]?.();
    };
    const pick = { type: "button", "aria-label": `Pick ${name}`, onclick: () => mark(image, "selected"), onkeydown };
    const label = `+${copies.length}: view the near copies of ${name}`;
    const burst = { type: "button", "aria-label": label, onclick: () => view([image, ...copies], 1) };
    return [
      h("button.photo.pick", pick, picture(image), h("span.tick", {}, icon("check"))),
      iconButton("cross", `Mark ${name} as wrong`, () => mark(image, "rejected"), "round.wrong"),
      iconButton("expand", `View ${name}`, enlarge, "round.enlarge"),
      copies.length > 0 && h("button.copies", burst, `+${copies.length}`),
    ];
  }

  function update({ children: [pick, wrong] }, { image }) {
    pick.ariaPressed = state.selected.includes(image);
    wrong.ariaPressed = state.rejected.includes(image);
  }

  function draw() {
    const wrong = ids().filter((image) => state.rejected.includes(image)).length;
    const isNew = (image) => !state.picks.some((pick) => pick.image === image);
    const hasNewPicks = state.selected.some(isNew);
    put(tally, `${state.selected.length} picked${wrong ? `, ${wrong} wrong` : ""}`);
    refining.disabled = !(wrong || hasNewPicks || state.selected.length < state.picks.length);
    refusing.hidden = hasNewPicks || !state.results.length;
    const isFull = state.results.length >= (state.n ?? LATER_PAGES) && state.results.length < LONGEST_PAGE;
    extending.hidden = !(state.refined ? isFull : state.next);
    grid.show(items);
  }

  /** Runs one search at a time, and says meanwhile that it is running. */
  async function searching(failure, step) {
    if (isBusy) return;
    isBusy = true;
    put(tally, "Searching…");
    await inTurn(failure, step);
    isBusy = false;
    draw();
  }

  function more() {
    return searching("No more results came", async () => {
      const n = Math.min(LONGEST_PAGE, state.results.length + LATER_PAGES);
      const page = state.refined
        ? await selectOrReopen(query, { ...state, n }, signal)
        : await get("sessions", { session: state.session, cursor: state.next }, signal);
      const fresh = page.results.filter(({ image }) => !ids().includes(image));
      Object.assign(state, { results: [...state.results, ...fresh], next: page.next, n });
      items = [...items, ...fresh];
    });
  }

  /** It holds for this search alone. A later one shows these photos again. */
  function refuse() {
    const unmarked = ids().filter((image) => ![...state.selected, ...state.rejected].includes(image));
    return refine([...new Set([...(state.dismissed ?? []), ...unmarked])].slice(-MOST_DISMISSED));
  }

  function refine(dismissed = []) {
    const picks = items.filter(({ image }) => state.selected.includes(image));
    const marks = { selected: picks.map((pick) => pick.image), rejected: [...state.rejected], dismissed };
    return searching("The search was not refined", async () => {
      const answer = await selectOrReopen(query, { session: state.session, ...marks }, signal);
      go("search", query, { page: { ...answer, ...marks, picks, refined: true } });
    });
  }

  async function dropMissing() {
    items = await stillShown([...state.picks, ...state.results], signal);
    draw();
  }

  const grid = new Grid({ label: "Results", signal, tile, update });
  main.append(
    describe(query, state),
    lesson(query, state, signal),
    grid.element,
    extending,
    refusing,
    h("div.actions", {}, tally, refining),
  );
  draw();
  return onChange(signal, dropMissing, ["images"]);
}

export async function search(main, signal) {
  const { query } = place();
  put(main, searchBar(query));
  const wasOpen = Boolean(recall().page);
  const file = query.has("file") && dropped;
  dropped = null;
  if (!wasOpen && (file || query.get("text") || query.get("image"))) {
    const running = main.appendChild(h("p.aside", { role: "status" }, "Searching…"));
    try {
      await turn;
      remember({ page: firstPage(await openSession(query, signal, file)) });
    } catch (error) {
      if (error.status !== 400) throw error;
      const title = file ? "That picture cannot be searched by" : "That cannot be searched for";
      return main.append(blank("cross", title, plainly(error).replace(/^avoid: it/, "Avoid")));
    } finally {
      running.remove();
    }
  }
  if (recall().page) {
    const renew = results(main, signal, query, recall().page);
    if (wasOpen) renew();
  } else if (query.has("file")) {
    main.append(blank("photo", "The picture is not kept", "Drop or paste it again to search by it."));
  } else await browse(main, signal);
}
