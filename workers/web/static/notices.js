// Messages at the edge of the page, which screen readers also announce.

import { h, iconButton, put } from "./dom.js";

const region = document.getElementById("notices");
const shown = new Map();

/** Shows, changes or, with no content, removes the notice that has this name. */
export function notice(name, content, kind = "plain") {
  if (!content) {
    shown.get(name)?.remove();
    shown.delete(name);
    return;
  }
  if (!shown.has(name)) shown.set(name, region.appendChild(h(`div.notice.${kind}`)));
  if (shown.get(name).textContent !== content) put(shown.get(name), content);
}

/** A failure stays until it is dismissed. */
export function report(what, error) {
  if (error.name === "AbortError" || error.status === 401) return;
  const dismiss = iconButton("cross", "Dismiss", () => notice(what, null), "bare");
  notice(what, [h("span", { role: "alert" }, `${what}: ${error.message}`), dismiss], "bad");
}

/** A modal dialog makes the rest of the page inert, so the notices move into it. */
export function keepNoticesIn(parent) {
  parent.append(region);
}
