// Questions that the page asks before it does what cannot be taken back.

import { h } from "./dom.js";
import { openOverlay } from "./router.js";

/** Resolves to whether the person chose `verb`. `fields` come after the text. */
export async function confirmed(title, text, verb, { kind = "danger", fields = null } = {}) {
  const button = (look, label) => h(`button.${look}`, { type: "button", onclick: () => dialog.close(look) }, label);
  const buttons = h("div.buttons", {}, button("quiet", "Cancel"), button(kind, verb));
  const content = [h("h2", {}, title), h("p", {}, text), fields, buttons];
  const dialog = h("dialog.question", { "aria-label": title }, content);
  return (await openOverlay(dialog)) === kind;
}
