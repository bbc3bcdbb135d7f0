// An image of the library as an element.

import { address, credential, send } from "./api.js";
import { h, put } from "./dom.js";
import { library } from "./library.js";

const loaders = new WeakMap();
const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearby.unobserve(target);
      loaders.get(target)();
    }
  },
  { rootMargin: "600px" },
);

export function shortName(id) {
  return id.slice(id.lastIndexOf("/") + 1) || id;
}

/** An image with no pixels, such as one that came as a vector, shows its id. One that an outage kept away comes later. */
export function picture(id, { size = "small", lazy = false, alt = "", hidden = false, crop = null } = {}) {
  const [path, query] = crop ? ["crops", { id, ...crop }] : ["thumbnails", { id, size, hidden: hidden || null }];
  const image = h("img", { alt, decoding: "async", draggable: "false" });
  const frame = h("span.picture", {}, image);
  // An image element cannot send the key, nor tell why it failed.
  let fetches = Boolean(credential());

  function fail(mayCome) {
    put(frame, h("span.missing", {}, id));
    frame.classList.toggle("awaited", mayCome);
    fetches = true;
  }

  async function load() {
    frame.classList.remove("awaited");
    if (!fetches) image.src = address(path, query);
    else image.src = URL.createObjectURL(await (await send("GET", path, { query })).blob());
  }

  image.addEventListener("load", () => {
    put(frame, image).classList.add("ready");
    if (fetches) URL.revokeObjectURL(image.src);
  });
  image.addEventListener("error", () => fail(!fetches));
  loaders.set(frame, () => load().catch((error) => fail(error.outage ?? true)));
  if (lazy) nearby.observe(frame);
  else loaders.get(frame)();
  return frame;
}

/** The small copy at once, and the large one over it when it comes. */
export function largePicture(id) {
  return h("div.large", {}, picture(id), picture(id, { size: "large", alt: shortName(id) }));
}

library.addEventListener("status", () => {
  for (const frame of document.querySelectorAll(".picture.awaited")) loaders.get(frame)();
});
