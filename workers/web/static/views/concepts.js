// The label codes, as stacks of pictures.

import { get, write } from "../api.js";
import { blank, count, h, heading, iconButton, put } from "../dom.js";
import { Grid } from "../grid.js";
import { isGuest } from "../library.js";
import { report } from "../notices.js";
import { picture, shortName } from "../picture.js";
import { go, openOverlay } from "../router.js";

const SHOWN_AT_ONCE = 120;

async function allCodes(signal) {
  const codes = [];
  for (let cursor; cursor !== null; ) {
    const page = await get("codes", { n: 1000, cursor }, signal);
    codes.push(...page.codes);
    cursor = page.next;
  }
  return codes.sort((one, two) => two.confidence - one.confidence);
}

async function confirmed(title, text, verb) {
  const button = (kind, label) => h(`button.${kind}`, { type: "button", onclick: () => dialog.close(kind) }, label);
  const buttons = h("div.buttons", {}, button("quiet", "Cancel"), button("danger", verb));
  const dialog = h("dialog.question", { "aria-label": title }, h("h2", {}, title), h("p", {}, text), buttons);
  return (await openOverlay(dialog)) === "danger";
}

async function showMembers(code) {
  const visit = new AbortController();
  const grid = new Grid({
    label: "Photos in this concept",
    signal: visit.signal,
    tile: ({ image, confidence }) => {
      const label = `Search by ${shortName(image)}, picked ${count(confidence, "time")}`;
      const onclick = () => go("search", { image });
      const corner = h("span.corner", {}, h("span.score", {}, `${confidence}×`));
      return [h("button.photo", { type: "button", "aria-label": label, onclick }, picture(image)), corner];
    },
  });
  const [title, close] = [code.name ?? "Unnamed concept", iconButton("cross", "Close", () => dialog.close(), "bare")];
  const top = heading(title, "Each number is a confidence: how many people picked that photo", close);
  const dialog = h("dialog.sheet", { "aria-label": title }, top, grid.element);
  const closed = openOverlay(dialog);
  grid.show(code.images);
  await closed;
  visit.abort();
}

function card(code, chosen, changed) {
  const title = () => code.name ?? `the concept of ${shortName(code.images[0].image)}`;
  const name = h("input.name", { value: code.name, maxlength: 200, readonly: isGuest() });
  name.placeholder = isGuest() ? "Unnamed" : "Name it";
  name.ariaLabel = `Name of ${title()}`;
  name.addEventListener("change", async () => {
    try {
      await write("PATCH", "codes", { code: code.code, name: name.value });
      code.name = name.value.trim() || null;
    } catch (error) {
      report("The name was not saved", error);
    }
  });
  const onchange = ({ target }) => {
    chosen[target.checked ? "add" : "delete"](code);
    changed();
  };
  const pile = code.images.slice(0, 3).map(({ image }) => picture(image, { lazy: true }));
  const photos = code.images.length < 100 ? count(code.images.length, "photo") : "100 photos or more";
  return h(
    "li.concept",
    {},
    h(
      "button.pile",
      { type: "button", "aria-label": `Open ${title()}`, onclick: () => showMembers(code) },
      pile.reverse(),
    ),
    !isGuest() && h("input", { type: "checkbox", "aria-label": `Choose ${title()}`, onchange }),
    name,
    h("p", {}, `${photos} · ${count(code.confidence, "pick")}`),
  );
}

export async function concepts(main, signal) {
  const [codes, chosen] = [await allCodes(signal), new Set()];
  const top = heading("Concepts", "Groups of photos that people have picked together in their searches");
  if (!codes.length) {
    const onward = h("a.button.primary", { href: "#/search" }, "Search");
    put(main, top, blank("stack", "No concepts yet", "Search, and pick the photos that you mean.", onward));
    return;
  }

  async function edit(verb, text, writes) {
    if (!(await confirmed(`${verb} ${count(chosen.size, "concept")}?`, text, verb))) return;
    try {
      for (const change of writes) await write(...change);
      await concepts(main, signal);
      main.focus();
    } catch (error) {
      report(`Could not ${verb.toLowerCase()}`, error);
    }
  }
  const merge = () => {
    const [into, ...rest] = codes.filter((code) => chosen.has(code)).map((each) => each.code);
    const writes = rest.map((code) => ["POST", "codes/merges", { code, into }]);
    return edit("Merge", "They become one, for everyone. This cannot be undone.", writes);
  };
  const remove = () => {
    const writes = [...chosen].map(({ code }) => ["DELETE", "codes", undefined, { code }]);
    return edit("Delete", "The photos stay in the library. This cannot be undone.", writes);
  };

  const [list, actions] = [h("ul.concepts"), h("div.actions", { hidden: true })];
  const changed = () => {
    actions.hidden = !chosen.size;
    put(
      actions,
      h("span", { role: "status" }, `${chosen.size} chosen`),
      h("button.quiet", { type: "button", onclick: remove }, "Delete"),
      h("button.primary", { type: "button", onclick: merge, disabled: chosen.size < 2 }, "Merge"),
    );
  };
  const extend = () => {
    const shown = list.children.length;
    list.append(...codes.slice(shown, shown + SHOWN_AT_ONCE).map((code) => card(code, chosen, changed)));
    more.hidden = list.children.length === codes.length;
  };
  const more = h("button.wide", { type: "button", onclick: extend }, "Show more");
  put(main, top, list, more, actions);
  extend();
}
