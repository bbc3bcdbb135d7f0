// Messages at the edge of the page, which screen readers also announce.

import { h, iconButton, put } from "./dom.js";

const LONGEST = 240;
// These are about the whole page. Any other notice goes with the view that it was given in.
const LASTING = /^(connection|failing|indexing|outbox|upload)/;

const region = document.getElementById("notices");
const shown = new Map();

/** Shows, changes or, with no content, removes the notice that has this name. */
export function notice(name, content, kind = "plain") {
  if (!content) {
    shown.get(name)?.remove();
    shown.delete(name);
    return;
  }
  if (!shown.has(name)) shown.set(name, region.appendChild(h("div")));
  shown.get(name).className = `notice ${kind}`;
  if (shown.get(name).textContent !== content) put(shown.get(name), content);
}

export function removeNoticesOfView() {
  for (const name of shown.keys()) if (!LASTING.test(name)) notice(name, null);
}

/** A notice that can be dismissed. */
export function tell(name, text, kind = "plain") {
  if (shown.get(name)?.textContent === text) return;
  const dismiss = iconButton("cross", "Dismiss", () => notice(name, null), "bare");
  notice(name, [h("span", { role: kind === "bad" && "alert" }, text), dismiss], kind);
}

/** An error's message for a person: short, with nothing said twice, and without the remedies that are for programs. */
export function plainly(error) {
  const clauses = error.message.split("; ").filter((clause) => !/\/v1\/|\/docs|`/.test(clause));
  const text = [...new Set(clauses)].join("; ") || "Eyeful could not do it";
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;
}

/** Shows a failure under the name `what`. Prefer `attempt`, which also takes it away. */
export function report(what, error) {
  if (error.name === "AbortError" || error.status === 401) return;
  tell(what, `${what}: ${plainly(error)}`, "bad");
}

/** Runs an action, and resolves to whether it worked. Its failure is shown until it next succeeds. */
export async function attempt(what, action) {
  try {
    await action();
  } catch (error) {
    report(what, error);
    return false;
  }
  notice(what, null);
  return true;
}

/** A modal dialog makes the rest of the page inert, so the notices move into the one on top. */
export function keepNoticesInReach() {
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  if (dialog) dialog.append(region);
  else document.getElementById("view").before(region);
}

// The notices take room of their own, which a view that fills the window must leave.
new ResizeObserver(() => {
  const height = getComputedStyle(region).position === "sticky" ? region.offsetHeight : 0;
  requestAnimationFrame(() => document.documentElement.style.setProperty("--notices", `${height}px`));
}).observe(region);
