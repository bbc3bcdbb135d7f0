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

function opened({ session, results }) {
  return { session, results, earlier: [], selected: [], rejected: [] };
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

function searchBar(text) {
  const { reads_text: readsText, encoder } = library.status;
  const placeholder = readsText ? "Describe a photo, or drop or paste one" : "Drop or paste a picture, or open a photo";
  const input = h("input", { type: "search", "aria-label": "Search by words", placeholder, value: text });
  Object.assign(input, { disabled: !readsText, maxLength: 1000 });
  const onsubmit = (event) => {
    event.preventDefault();
    go("search", input.value.trim() ? { text: input.value } : {});
  };
  const byFile = filePicker("bare", "photo", "Search by a picture", ([file]) => file && searchByFile(file), false);
  return h("form.searchbar", { role: "search", onsubmit }, icon("search"), input, encoder !== "none" && byFile);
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

function describe(query, { earlier, refined }) {
  const what = query.has("text")
    ? `“${query.get("text")}”`
    : `Like ${shortName(query.get("image") ?? query.get("file"))}`;
  const examples = [...query.getAll("image"), ...earlier].slice(-8);
  const hint = refined
    ? "Closer to your picks. Pick more, or mark wrong ones, to refine again."
    : "Pick the ones that you mean, and it finds more. Everyone's searches learn from it.";
  const strip = examples.map((image) => h("li", {}, picture(image, { alt: shortName(image) })));
  return heading(what, hint, strip.length > 0 && h("ul.examples", { "aria-label": "Examples so far" }, strip));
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

  function tile({ image }) {
    const [name, enlarge] = [shortName(image), () => view(ids, ids.indexOf(image))];
    const onkeydown = (event) => {
      if (isShortcut(event)) ({ x: () => mark(image, "rejected"), v: enlarge })[event.key]?.();
    };
    const pick = { type: "button", "aria-label": `Pick ${name}`, onclick: () => mark(image, "selected"), onkeydown };
    return [
      h("button.photo.pick", pick, picture(image), h("span.tick", {}, icon("check"))),
      iconButton("cross", `Mark ${name} as wrong`, () => mark(image, "rejected"), "round.wrong"),
      iconButton("expand", `View ${name}`, enlarge, "round.enlarge"),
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
  put(main, searchBar(query.get("text")));
  const kind = ["text", "image"].find((each) => query.get(each));
  if (kind && !history.state?.session) {
    const session = await post("sessions", { [kind]: query.get(kind), user: user(), n: FIRST_PAGE }, signal);
    history.replaceState(opened(session), "");
  }
  if (history.state?.session) results(main, signal, query, history.state);
  else await browse(main, signal);
}
