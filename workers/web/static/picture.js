// An image of the library as an element.

import { address, credential, send } from "./api.js";
import { h, put } from "./dom.js";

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

/** An image with no pixels, such as one that came as a vector, shows its id. */
export function picture(id, { size = "small", lazy = false, alt = "" } = {}) {
  const image = h("img", { alt, decoding: "async", draggable: "false" });
  const frame = h("span.picture", {}, image);
  const fail = () => put(frame, h("span.missing", {}, id));
  image.addEventListener("load", () => frame.classList.add("ready"));
  image.addEventListener("error", fail);

  const load = async () => {
    if (!credential()) {
      image.src = address("thumbnails", { id, size });
      return;
    }
    // An image element cannot send the key.
    image.src = URL.createObjectURL(await (await send("GET", "thumbnails", { query: { id, size } })).blob());
    image.addEventListener("load", () => URL.revokeObjectURL(image.src));
  };
  loaders.set(frame, () => load().catch(fail));
  if (lazy) nearby.observe(frame);
  else loaders.get(frame)();
  return frame;
}

/** The small copy at once, and the large one over it when it comes. */
export function largePicture(id) {
  return h("div.large", {}, picture(id), picture(id, { size: "large", alt: shortName(id) }));
}
