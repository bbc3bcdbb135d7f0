// The shell: navigation, who is looking, and what happens to a dropped file.

import { connection } from "./api.js";
import { blank, count, h, icon, put } from "./dom.js";
import { isGuest, library, onStatus, refresh, user, watch } from "./library.js";
import { notice } from "./notices.js";
import { place, router } from "./router.js";
import { dropped, filePicker, upload } from "./uploads.js";
import { concepts } from "./views/concepts.js";
import { forYou } from "./views/foryou.js";
import { live } from "./views/live.js";
import { rating } from "./views/rate.js";
import { search, searchByFile } from "./views/search.js";
import { taste } from "./views/taste.js";
import { chooseName, emptyLibrary, signIn, signOut } from "./views/welcome.js";

const VIEWS = {
  rate: { title: "Rate", icon: "star", show: rating },
  "for-you": { title: "For you", icon: "heart", show: forYou },
  search: { title: "Search", icon: "search", show: search },
  concepts: { title: "Concepts", icon: "stack", show: concepts },
  taste: { title: "Taste", icon: "mix", show: taste },
  live: { title: "Live", icon: "pulse", show: live },
};

const [rail, main] = ["rail", "view"].map((id) => document.getElementById(id));
let visit = new AbortController();
let locked = false;

function current() {
  return Object.hasOwn(VIEWS, place().name) ? place().name : "rate";
}

function drawRail() {
  const links = Object.entries(VIEWS).map(([name, view]) =>
    h("a", { href: `#/${name}`, "aria-current": name === current() && "page" }, icon(view.icon), view.title),
  );
  put(
    rail,
    h("div.brand", {}, h("img", { src: "static/icon.svg", alt: "" }), "Eyeful"),
    h("nav", { "aria-label": "Views" }, links),
    library.status.encoder !== "none" && !isGuest() && filePicker("quiet.add", "plus", "Add photos", upload),
    h(
      "a.person",
      { href: "#/name", "aria-label": `${user()}: ${isGuest() ? "sign out" : "change the name"}` },
      h("span.avatar", {}, [...user()][0].toUpperCase()),
      h("span.label", {}, user()),
    ),
  );
}

function chosenView() {
  if (locked) return signIn;
  if (!user() || place().name === "name") return isGuest() ? signOut : chooseName;
  return library.status.images || current() === "live" ? VIEWS[current()].show : emptyLibrary;
}

async function render() {
  if (!(locked || library.status)) return;
  visit.abort();
  visit = new AbortController();
  const [show, { signal }] = [chosenView(), visit];
  rail.hidden = [signIn, signOut, chooseName].includes(show);
  if (!rail.hidden) drawRail();
  document.title = rail.hidden ? "Eyeful" : `${VIEWS[current()].title} · Eyeful`;
  put(main).focus({ preventScroll: true });
  scrollTo(0, 0);
  onStatus(signal, () => chosenView() !== show && render());
  try {
    await show(main, signal);
  } catch (error) {
    if (signal.aborted) return;
    const again = h("button.primary", { type: "button", onclick: render }, "Try again");
    put(main, blank("cross", "That did not work", error.message, again));
  }
}

function showIndexing() {
  const { images, indexing } = library.status;
  const progress = h("progress", { "aria-label": "Indexing", max: images + indexing, value: images });
  // It changes too often to be read aloud.
  const text = h("span", { "aria-live": "off" }, `Indexing: ${count(images, "photo")} ready, ${indexing} to go`);
  notice("indexing", indexing > 0 && [text, progress]);
}

function receive(files) {
  if (!files.length || rail.hidden) return;
  if (chosenView() === search) searchByFile(files[0]);
  else if (!isGuest()) upload(files);
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (rail.hidden || (isGuest() && chosenView() !== search)) return;
  document.body.dataset.drop = chosenView() === search ? "Drop to search by this picture" : "Drop to add these photos";
});
addEventListener("dragleave", (event) => event.relatedTarget || delete document.body.dataset.drop);
addEventListener("drop", async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  delete document.body.dataset.drop;
  receive(await dropped(event.dataTransfer));
});
addEventListener("paste", (event) => receive([...event.clipboardData.files]));

/** An invitation's token comes after the #, which no server or proxy sees. It must not stay in the address. */
function acceptInvitation() {
  if (place().name !== "invite") return false;
  localStorage.setItem("key", place().query.get("token"));
  history.replaceState(null, "", "#/rate");
  return true;
}

router.addEventListener("moved", () => (acceptInvitation() ? location.reload() : render()));
connection.addEventListener("locked", () => {
  if (locked) return;
  locked = true;
  render();
});
library.addEventListener("status", () => {
  locked = false;
  showIndexing();
});
library.addEventListener("status", render, { once: true });
acceptInvitation();
await refresh();
watch();
