// What can be done with many photos at once: download, list, hide, and remove uploads.

import { address, post, send, write } from "./api.js";
import { changed } from "./changes.js";
import { count, h, iconButton } from "./dom.js";
import { isGuest, user } from "./library.js";
import { attempt, notice, tell } from "./notices.js";
import { shortName } from "./picture.js";
import { confirmed } from "./questions.js";

const LOOKUPS = 1000;
const OUTCOME = "outcome";

function save(href, name) {
  h("a", { href, download: name }).click();
}

/** The browser fetches the zip itself, so it goes to disk as it comes, however large it is. */
export function downloadOriginals(images) {
  return attempt("The photos were not downloaded", async () => {
    const { ticket, files, missing } = await post("downloads", { images });
    save(address("downloads", { ticket }), "photos.zip");
    const rest = missing ? ` The zip lacks ${count(missing, "photo")} whose file cannot be read.` : "";
    tell(OUTCOME, `Downloading ${count(files, "original")}.${rest}`, missing ? "bad" : "plain");
  });
}

/** The original for the owner. A guest gets the large picture, which has no metadata. */
export function downloadPhoto(image) {
  return attempt("The photo was not downloaded", async () => {
    if (isGuest()) {
      const answer = await send("GET", "thumbnails", { query: { id: image, size: "large" } });
      return saveAnswer(answer, `${shortName(image).replace(/\.\w+$/, "")}.webp`);
    }
    const { ticket } = await post("downloads", { images: [image] });
    save(address("downloads", { ticket, zip: false }), "");
  });
}

async function saveAnswer(answer, name) {
  const href = URL.createObjectURL(await answer.blob());
  save(href, name);
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadList(images) {
  return attempt("The list was not made", async () => {
    await saveAnswer(await send("POST", "lists", { body: { images, user: user() } }), "photos.csv");
  });
}

export function setHidden(images, hidden) {
  return attempt(hidden ? "The photos were not hidden" : "The photos are still hidden", async () => {
    await write("PATCH", "images", { images: images.map((id) => ({ id, hidden })) });
    const text = hidden
      ? `Hid ${count(images.length, "photo")} from everyone.`
      : `Brought back ${count(images.length, "photo")}.`;
    const undo = h("button.quiet", { type: "button", onclick: () => setHidden(images, !hidden) }, "Undo");
    notice(OUTCOME, [h("span", {}, text), undo, iconButton("cross", "Dismiss", () => notice(OUTCOME, null), "bare")]);
  });
}

async function uploadsAmong(images) {
  const uploads = [];
  for (let start = 0; start < images.length; start += LOOKUPS) {
    const found = await post("lookups", { images: images.slice(start, start + LOOKUPS) });
    uploads.push(...found.images.filter((image) => image?.uploaded).map((image) => image.id));
  }
  return uploads;
}

async function confirmRemoval(uploads, others) {
  const title = `Remove ${count(uploads, "upload")}?`;
  const rest = others ? ` Not touched: ${count(others, "photo")} that did not come as an upload.` : "";
  return confirmed(title, `Eyeful deletes its copy, and that cannot be undone.${rest}`, "Remove");
}

export function removeUploads(images) {
  return attempt("The uploads were not removed", async () => {
    const uploads = await uploadsAmong(images);
    if (!uploads.length)
      return tell(OUTCOME, "Only uploads can be removed. A photo in your own folders can be hidden.");
    if (!(await confirmRemoval(uploads.length, images.length - uploads.length))) return;
    const deletions = uploads.map((id) => ({ type: "image_deleted", id }));
    await write("POST", "events", deletions);
    changed("images");
    tell(OUTCOME, `Removed ${count(uploads.length, "upload")}.`);
  });
}
