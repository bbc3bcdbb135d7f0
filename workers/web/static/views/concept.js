// One label code in full: all its photos, a page at a time, each of which can be taken out.

import { get, write } from "../api.js";
import { keepFresh } from "../changes.js";
import { blank, h, heading, icon, iconButton, put } from "../dom.js";
import { Grid } from "../grid.js";
import { isGuest } from "../library.js";
import { attempt } from "../notices.js";
import { shortName } from "../picture.js";
import { confirmed } from "../questions.js";
import { opener } from "../viewer.js";

const PAGE = 200;

export async function concept(main, signal, code, name) {
  const back = h("a.button.quiet", { href: "#/concepts" }, icon("left"), "All concepts");
  const bottom = h("div");
  let cursor = null;

  async function takeOut(image) {
    const text = "It stays in the library, but never comes back into this concept, whoever picks it.";
    if (!(await confirmed(`Take ${shortName(image)} out?`, text, "Take out"))) return;
    await attempt("The photo was not taken out", () => write("DELETE", "codes/images", undefined, { code, image }));
  }

  const grid = new Grid({
    label: "Photos in this concept",
    signal,
    tile: ({ image }) => [
      opener(image, shortName(image), grid),
      h("span.corner"),
      !isGuest() && iconButton("cross", `Take ${shortName(image)} out`, () => takeOut(image), "round.wrong"),
    ],
    update: ({ children: [, corner] }, { confidence }) => put(corner, h("span.score", {}, `${confidence}×`)),
    more: () => attempt("No more photos", more),
  });

  /** A concept that has been deleted has no photos. */
  async function page(from) {
    try {
      return await get("codes/images", { code, n: PAGE, cursor: from }, signal);
    } catch (error) {
      if (![400, 404].includes(error.status)) throw error;
      return { images: [], next: null };
    }
  }

  function show(images, next) {
    cursor = next;
    grid.show([...new Map(images.map((each) => [each.image, each])).values()]);
    put(bottom, !images.length && blank("stack", "Nothing is here", "This concept is empty, or has been deleted."));
  }

  async function more() {
    const from = cursor;
    if (!from) return;
    const { images, next } = await page(from);
    if (from === cursor) show([...grid.items, ...images], next);
  }

  /** Reads as far as has been shown, so that the reader keeps their place. */
  async function reload() {
    const images = [];
    let next;
    do {
      const answer = await page(next);
      images.push(...answer.images);
      next = answer.next;
    } while (next && images.length < grid.items.length);
    show(images, next);
  }

  const top = heading(name ?? "Unnamed concept", "Each number is how many people picked that photo", back);
  put(main, top, grid.element, bottom);
  await keepFresh(signal, reload, ["codes", "images"]);
}
