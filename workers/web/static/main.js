// The shell: navigation, who is looking, and what happens to a dropped file.

import { acceptInvitation, followNewKey, refusedLink } from "./access.js";
import { connection } from "./api.js";
import { onChange } from "./changes.js";
import { blank, count, h, icon, put } from "./dom.js";
import { isGuest, library, onStatus, refresh, user, watch } from "./library.js";
import { notice, plainly, removeNoticesOfView, tell } from "./notices.js";
import { ignoreRepeatedPresses } from "./presses.js";
import { loadRatings } from "./ratings.js";
import { leaveView, place, restoreView, router } from "./router.js";
import { announceUnfinished, dropped, filePicker, isOnePicture, upload } from "./uploads.js";
import { showPhoto } from "./viewer.js";
import { concepts } from "./views/concepts.js";
import { cull } from "./views/cull.js";
import { forYou } from "./views/foryou.js";
import { photoLibrary } from "./views/library.js";
import { live } from "./views/live.js";
import { rating } from "./views/rate.js";
import { search, searchByFile } from "./views/search.js";
import { taste } from "./views/taste.js";
import { askForKey, askWhoItIs, chooseName, confirmSignOut, emptyLibrary } from "./views/welcome.js";

// A phone has room for five tabs, so it shows the `minor` views in its top bar.
const VIEWS = {
  rate: { title: "Rate", icon: "star", show: rating },
  "for-you": { title: "For you", icon: "heart", show: forYou },
  library: { title: "Library", icon: "photo", show: photoLibrary },
  search: { title: "Search", icon: "search", show: search },
  cull: { title: "Cull", icon: "burst", show: cull, needsFiles: true },
  concepts: { title: "Concepts", icon: "stack", show: concepts, minor: true },
  taste: { title: "Taste", icon: "mix", show: taste, minor: true },
  live: { title: "Live", icon: "pulse", show: live, minor: true },
};

const [rail, main] = ["rail", "view"].map((id) => document.getElementById(id));
let visit = new AbortController();
/** The problem with which the service last refused the key, while it does. */
let locked = null;

function current() {
  return Object.hasOwn(VIEWS, place().name) ? place().name : "rate";
}

function hasFiles() {
  return library.status.encoder !== "none" && !isGuest();
}

function notOnOffer(main) {
  const text = isGuest() ? "Only the library's owner can do this." : "This library has vectors, and no photos' files.";
  const onward = h("a.button.primary", { href: "#/library" }, "Go to the Library");
  put(main, blank("burst", `${VIEWS[current()].title} is not on offer`, text, onward));
}

function drawRail() {
  const links = (minor) =>
    Object.entries(VIEWS)
      .filter(([, view]) => Boolean(view.minor) === minor && (hasFiles() || !view.needsFiles))
      .map(([name, view]) => {
        const attributes = { href: `#/${name}`, title: view.title, "aria-current": name === current() && "page" };
        return h("a", attributes, icon(view.icon), h("span", {}, view.title));
      });
  put(
    rail,
    h("div.brand", {}, h("img", { src: "static/icon.svg", alt: "" }), "Eyeful"),
    h("nav", { "aria-label": "Views" }, h("div.tabs", {}, links(false)), h("div.minor", {}, links(true))),
    hasFiles() && filePicker("quiet.add", "plus", "Add photos", upload),
    h(
      "a.person",
      { href: "#/name", "aria-label": `${user()}: ${isGuest() ? "sign out" : "change the name or sign out"}` },
      h("span.avatar", {}, [...user()][0].toUpperCase()),
      h("span.label", {}, user()),
    ),
  );
}

function lockedOut(main) {
  askForKey(main, locked);
}

function chosenView() {
  if (locked) return lockedOut;
  if (refusedLink()) return askWhoItIs;
  if (!user() || place().name === "name") return isGuest() ? confirmSignOut : chooseName;
  if (VIEWS[current()].needsFiles && !hasFiles()) return notOnOffer;
  return library.status.images || current() === "live" ? VIEWS[current()].show : emptyLibrary;
}

async function render() {
  if (!(locked || library.status) || place().name === "invite") return;
  leaveView();
  visit.abort();
  visit = new AbortController();
  const [show, { signal }] = [chosenView(), visit];
  put(main);
  removeNoticesOfView();
  showPhoto(null);
  rail.hidden = [lockedOut, askWhoItIs, confirmSignOut, chooseName].includes(show);
  if (!rail.hidden) drawRail();
  document.title = rail.hidden ? "Eyeful" : `${VIEWS[current()].title} · Eyeful`;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  onStatus(signal, () => chosenView() !== show && render());
  try {
    if (!rail.hidden) await loadRatings();
    if (signal.aborted) return;
    followPhoto();
    await show(main, signal);
    await restoreView(signal);
  } catch (error) {
    if (signal.aborted) return;
    const again = h("button.primary", { type: "button", onclick: render }, "Try again");
    put(main, blank("cross", "That did not work", plainly(error), again));
    onChange(signal, render, ["images"]);
  }
}

function followPhoto() {
  if (!rail.hidden) showPhoto(place().photo);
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
  if (chosenView() === search && isOnePicture(files)) searchByFile(files[0]);
  else if (isGuest()) tell("upload", "Only the library's owner can add photos. Search takes one picture at a time.");
  else upload(files);
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (rail.hidden || (isGuest() && chosenView() !== search)) return;
  const searching = `Drop one picture to search by it${isGuest() ? "" : ", or more to add them"}`;
  document.body.dataset.drop = chosenView() === search ? searching : "Drop to add these photos";
});
addEventListener("dragleave", (event) => event.relatedTarget || delete document.body.dataset.drop);
addEventListener("drop", async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  delete document.body.dataset.drop;
  receive(await dropped(event.dataTransfer));
});
addEventListener("paste", (event) => receive([...event.clipboardData.files]));

router.addEventListener("moved", async () => {
  if (place().name === "invite" && (await acceptInvitation())) return;
  render();
});
router.addEventListener("photo", followPhoto);
connection.addEventListener("locked", ({ detail: problem }) => {
  if (locked) return;
  locked = problem;
  followNewKey();
  notice("indexing", null);
  render();
});
addEventListener("storage", ({ key }) => locked && key === "key" && followNewKey());
library.addEventListener("status", () => {
  locked = null;
  showIndexing();
});
library.addEventListener("status", render, { once: true });
ignoreRepeatedPresses();
announceUnfinished();
if (!(await acceptInvitation())) {
  await refresh();
  watch();
}
