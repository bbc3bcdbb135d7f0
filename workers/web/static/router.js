// The address holds the view, and the history entry its state, so that Back always works.

import { keepNoticesIn } from "./notices.js";

export const router = new EventTarget();
let overlay = null;

export function place() {
  const [name, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { name, query: new URLSearchParams(query) };
}

export function go(name, query = {}, state = null) {
  const search = String(new URLSearchParams(query));
  history[overlay ? "replaceState" : "pushState"](state, "", `#/${name}${search && "?"}${search}`);
  dismiss();
  router.dispatchEvent(new Event("moved"));
}

/** Shows a dialog, which Back closes. Resolves when it has closed. */
export function openOverlay(dialog) {
  history.pushState(history.state, "");
  document.body.append(dialog);
  dialog.showModal();
  keepNoticesIn(dialog);
  dialog.addEventListener("close", () => overlay?.dialog === dialog && history.back());
  return new Promise((resolve) => {
    overlay = { dialog, resolve, address: location.href };
  });
}

function dismiss() {
  if (!overlay) return;
  const { dialog, resolve } = overlay;
  overlay = null;
  keepNoticesIn(document.body);
  dialog.close();
  dialog.remove();
  resolve(dialog.returnValue);
}

addEventListener("popstate", () => {
  const stays = overlay?.address === location.href;
  dismiss();
  if (!stays) router.dispatchEvent(new Event("moved"));
});
