// Photos that are dropped on the page, or chosen from the device. They are sent one by one, from one queue.

import { send } from "./api.js";
import { changed } from "./changes.js";
import { count, h, icon } from "./dom.js";
import { library, refresh } from "./library.js";
import { notice, plainly, tell } from "./notices.js";
import { link } from "./router.js";

const TRIES = 5;
const UNFINISHED = "unfinished-upload";
// What lies beside photos in a folder. The service judges all other files by their content.
const COMPANIONS = /\.(xmp|aae|json|txt|db|ini|pp3|dop|mov|mp4|m4v|avi|mts|3gp|wav|mp3|pdf|zip)$/i;

/** The paths of the files that came in a dropped folder. */
const paths = new WeakMap();
let batch = null;

function pathOf(file) {
  return paths.get(file) || file.webkitRelativePath || file.name || "pasted";
}

function isFromFolder(file) {
  return paths.has(file) || Boolean(file.webkitRelativePath);
}

/** Whether a drop or a paste is one file, and not several or a folder. */
export function isOnePicture(files) {
  return files.length === 1 && !isFromFolder(files[0]);
}

function isWanted(file) {
  return !isFromFolder(file) || !(COMPANIONS.test(file.name) || pathOf(file).includes("/."));
}

function warnBeforeLeaving(event) {
  event.preventDefault();
}

/** Adds the files, after any that are on their way. */
export async function upload(files) {
  if (!files.length) return;
  const isRunning = Boolean(batch);
  batch ??= { files: [], done: 0, added: 0, known: 0, hidden: 0, leftOut: 0, failures: [], isStopped: false };
  const wanted = files.filter(isWanted);
  batch.files = batch.files.concat(wanted);
  batch.leftOut += files.length - wanted.length;
  if (isRunning) return showProgress();

  for (const name of ["upload-failures", "upload-unfinished"]) notice(name, null);
  startProgress();
  addEventListener("beforeunload", warnBeforeLeaving);
  for (; batch.done < batch.files.length && !batch.isStopped; batch.done++) {
    showProgress();
    await add(batch.files[batch.done]);
  }
  removeEventListener("beforeunload", warnBeforeLeaving);
  sessionStorage.removeItem(UNFINISHED);
  showOutcome(batch);
  batch = null;
  changed("images");
  await refresh();
}

async function add(file) {
  const body = new FormData();
  body.append("file", file, "photo");
  for (let tries = 1; !batch.isStopped; tries++) {
    try {
      const answer = await send("POST", "photos", { body, query: { name: `uploads/${pathOf(file)}` } });
      const { added, hidden } = await answer.json();
      batch[added ? "added" : "known"] += 1;
      batch.hidden += hidden;
      return;
    } catch (error) {
      batch.isStopped ||= error.status === 401;
      if (!error.outage || tries === TRIES || batch.isStopped) {
        batch.failures.push(`${pathOf(file)} (${plainly(error).replace(/^file .*?['"]: /, "")})`);
        return;
      }
    }
    // However long an outage lasts, it costs one try.
    await new Promise((resolve) => {
      batch.wake = resolve;
      library.addEventListener("status", resolve, { once: true });
    });
  }
  batch.failures.push(`${pathOf(file)} (stopped)`);
}

function startProgress() {
  const onclick = () => {
    batch.isStopped = true;
    batch.wake?.();
  };
  // It changes too often to be read aloud.
  batch.text = h("span", { "aria-live": "off" });
  batch.progress = h("progress", { "aria-label": "Upload" });
  notice("upload", [batch.text, batch.progress, h("button.quiet", { type: "button", onclick }, "Stop")]);
}

function showProgress() {
  const { files, done, text, progress } = batch;
  text.textContent = `Adding photo ${done + 1} of ${files.length}`;
  Object.assign(progress, { max: files.length, value: done });
  sessionStorage.setItem(UNFINISHED, JSON.stringify({ left: files.length - done, next: pathOf(files[done]) }));
}

function showOutcome({ files, done, added, known, hidden, leftOut, failures }) {
  const sentences = [
    `Added ${added ? count(added, "photo") : "no photos"}.`,
    known > 0 && `The library already had ${known}${hidden ? `, with ${hidden} under Hidden` : ""}.`,
    leftOut > 0 && `Left out ${count(leftOut, "other file")}.`,
    done < files.length && `Stopped with ${files.length - done} to go.`,
  ];
  const show = added > 0 && h("a", { href: link("library", { order: "added" }) }, "Show");
  tell("upload", [sentences.filter(Boolean).join(" "), " ", show]);
  if (!failures.length) return;
  const named = h(
    "ul",
    {},
    failures.map((failure) => h("li", {}, failure)),
  );
  tell("upload-failures", [`Could not add ${count(failures.length, "file")}: `, named], "bad");
}

/** Says so if the page was left during an upload. A page that has loaded again may no longer read the files. */
export function announceUnfinished() {
  const unfinished = JSON.parse(sessionStorage.getItem(UNFINISHED));
  sessionStorage.removeItem(UNFINISHED);
  if (!unfinished) return;
  const cut = `The upload was cut off at ${unfinished.next}, with ${count(unfinished.left, "photo")} to go.`;
  tell("upload-unfinished", `${cut} Add them all again: none will be doubled.`, "bad");
}

function picker(kind, name, label, chosen, options) {
  const input = h("input", { type: "file", hidden: true, ...options });
  input.addEventListener("change", () => {
    chosen([...input.files]);
    input.value = "";
  });
  const attributes = { type: "button", "aria-label": label, title: label, onclick: () => input.click() };
  return [h(`button.${kind}`, attributes, icon(name), h("span.label", {}, label)), input];
}

export function filePicker(kind, name, label, chosen, multiple = true) {
  return picker(kind, name, label, chosen, { accept: "image/*,.heic,.heif", multiple });
}

export function folderPicker() {
  return picker("quiet", "folder", "Add a folder", upload, { webkitdirectory: true });
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    paths.set(file, entry.fullPath.slice(1));
    return [file];
  }
  const [reader, files] = [entry.createReader(), []];
  const read = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await read(); some.length; some = await read()) {
    for (const child of some) files.push(await filesIn(child));
  }
  return files.flat();
}

/** The files of a drop, with those in its folders. */
export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return [...transfer.files];
  try {
    const files = (await Promise.all(entries.map(filesIn))).flat();
    if (!files.length) tell("upload-failures", "That folder is empty.");
    return files;
  } catch (error) {
    tell("upload-failures", `That folder cannot be read: ${plainly(error)}`, "bad");
    return [];
  }
}
