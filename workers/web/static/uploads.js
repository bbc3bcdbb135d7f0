// Photos that are dropped on the page, or chosen from the device.

import { write } from "./api.js";
import { count, h, icon } from "./dom.js";
import { refresh } from "./library.js";
import { notice, report } from "./notices.js";

export async function upload(files) {
  const failures = [];
  for (const [done, file] of files.entries()) {
    const progress = h("progress", { value: done, max: files.length, "aria-label": "Upload" });
    notice("upload", [`Adding ${count(files.length, "photo")}`, progress]);
    const form = new FormData();
    form.append("file", file);
    await write("POST", "images", form, { folder: "uploads" }).catch((error) => {
      failures.push(`${file.name} (${error.message.replace(/^file .*?['"]: /, "")})`);
    });
  }
  notice("upload", null);
  if (failures.length) report(`Could not add ${count(failures.length, "file")}`, new Error(failures.join("; ")));
  await refresh();
}

export function filePicker(kind, name, label, chosen, multiple = true) {
  const input = h("input", { type: "file", accept: "image/*,.heic,.heif", multiple, hidden: true });
  input.addEventListener("change", () => {
    chosen([...input.files]);
    input.value = "";
  });
  const attributes = { type: "button", "aria-label": label, title: label, onclick: () => input.click() };
  return [h(`button.${kind}`, attributes, icon(name), h("span.label", {}, label)), input];
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const [reader, files] = [entry.createReader(), []];
  const read = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await read(); some.length; some = await read()) {
    for (const child of some) files.push(...(await filesIn(child)));
  }
  return files;
}

/** The files of a drop, with those in its folders. */
export async function dropped(transfer) {
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.some((entry) => entry.isDirectory)) return [...transfer.files];
  return (await Promise.all(entries.map(filesIn))).flat();
}
