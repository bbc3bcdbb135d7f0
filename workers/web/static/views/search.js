// The two-step search. Each page of results is a history entry that holds its session and its marks.

import { get, post } from "../api.js";
import { count, h, heading, icon, iconButton, isShortcut, put } from "../dom.js";
import { Grid } from "../grid.js";
import { library, user } from "../library.js";
import { report } from "../notices.js";
import { picture, shortName } from "../picture.js";
import { go, place } from "../router.js";
import { filePicker } from "../uploads.js";
import { opener, view } from "../viewer.js";

const [FIRST_PAGE, LATER_PAGES] = [24, 60];

function opened({ session, results, nothing_fits: nothingFits }) {
  return { session, results, nothingFits, earlier: [], selected: [], rejected: [] };
}

export async function searchByFile(file) {
  const form = new FormData();
  form.append("file", file, file.name || "pasted");
  form.append("user", user());
  try {
    go("search", { file: file.name }, opened(await post("sessions", form)));
  } catch (error) {
    report("That picture cannot be searched by", error);
  }
}

function searchBar(query) {
  const text = query.get("text");
  const { reads_text: readsText, encoder } = library.status;
  const placeholder = readsText ? "Describe a photo, or drop or paste one" : "Drop or paste a picture, or open a photo";
  const input = h("input", { type: "search", "aria-label": "Search by words", placeholder, value: text });
  Object.assign(input, { disabled: !readsText, maxLength: 1000 });
  const without = h("input.avoid", { type: "search", "aria-label": "Words to avoid", placeholder: "Without…" });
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
  let cursor;
  const load = async () => {
    if (cursor === null) return;
    const page = await get("images", { n: 1000, cursor }, signal);
    cursor = page.next;
    grid.show([...grid.items, ...page.images.map(({ id, aspect }) => ({ image: id, aspect }))]);
  };
  const grid = new Grid({
    label: "All photos",
    signal,
    tile: ({ image }) => opener(image, shortName(image), grid),
    more: () => load().catch((error) => error.passing || report("No more photos", error)),
  });
  const text = `${count(library.status.images, "photo")}. Open one to find its like.`;
  main.append(heading("All photos", text), grid.element);
  await load();
}

function hint({ earlier, refined, nothingFits, results }) {
  if (!results.length) return "There are no more photos to show.";
  if (nothingFits) return "Nothing seems to fit these words. These are the nearest photos; pick any that do fit.";
  if (!refined) return "Pick the ones that you mean, and it finds more. It remembers them for your next search.";
  if (earlier.length) return "Closer to your picks. Pick more, or mark wrong ones, to refine again.";
  return "Other photos, then. Pick any that come close.";
}

function describe(query, state) {
  const what = query.has("text")
    ? `“${query.get("text")}”`
    : `Like ${shortName(query.get("image") ?? query.get("file"))}`;
  const examples = [...query.getAll("image"), ...state.earlier].slice(-8);
  const strip = examples.map((image) => h("li", {}, picture(image, { alt: shortName(image) })));
  return heading(what, hint(state), strip.length > 0 && h("ul.examples", { "aria-label": "Examples so far" }, strip));
}

function results(main, signal, query, state) {
  const tally = h("span", { role: "status" });
  const refining = h("button.primary", { type: "button", onclick: refine }, "Refine");
  const ids = state.results.map((each) => each.image);

  function mark(image, list) {
    const had = state[list].includes(image);
    for (const each of ["selected", "rejected"]) state[each] = state[each].filter((id) => id !== image);
    if (!had) state[list].push(image);
    history.replaceState(state, "");
    draw();
  }

  function tile({ image, copies = [] }) {
    const [name, enlarge] = [shortName(image), () => view(ids, ids.indexOf(image))];
    const onkeydown = (event) => {
      if (isShortcut(event)) ({ x: () => mark(image, "rejected"), v: enlarge })[event.key]?.();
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
    const [picked, wrong] = [state.selected.length, state.rejected.length];
    put(tally, `${picked} picked${wrong ? `, ${wrong} wrong` : ""}`);
    put(refining, picked || wrong ? "Refine" : "None of these");
    refining.className = picked || wrong ? "primary" : "quiet";
    refining.disabled = !ids.length;
    grid.show(state.results);
  }

  async function refine() {
    const { session, selected, rejected, earlier } = state;
    const said = { selected, rejected: selected.length || rejected.length || !state.refined ? rejected : ids };
    try {
      const final = await post("selections", { session, ...said, n: LATER_PAGES }, signal);
      go("search", query, { ...opened({ session, ...final }), earlier: [...earlier, ...selected], refined: true });
    } catch (error) {
      report("The search was not refined", error.status === 404 ? new Error("it has expired; search again") : error);
    }
  }

  const grid = new Grid({ label: "Results", signal, tile, update });
  main.append(describe(query, state), grid.element, h("div.actions", {}, tally, refining));
  draw();
}

export async function search(main, signal) {
  const { query } = place();
  put(main, searchBar(query));
  const kind = ["text", "image"].find((each) => query.get(each));
  if (kind && !history.state?.session) {
    const asked = { [kind]: query.get(kind), avoid: query.get("avoid"), user: user(), n: FIRST_PAGE };
    const session = await post("sessions", asked, signal);
    history.replaceState(opened(session), "");
  }
  if (history.state?.session) results(main, signal, query, history.state);
  else await browse(main, signal);
}
