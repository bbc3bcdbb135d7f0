// The label codes, as stacks of pictures. The address names the one that is open.

import { get, write } from "../api.js";
import { keepFresh } from "../changes.js";
import { blank, count, h, heading, put } from "../dom.js";
import { isGuest } from "../library.js";
import { attempt } from "../notices.js";
import { picture, shortName } from "../picture.js";
import { confirmed } from "../questions.js";
import { go, keepingFocus, place, recall, remember } from "../router.js";
import { concept } from "./concept.js";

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

function card(code, isChosen, choose) {
  const title = code.name ?? `the concept of ${shortName(code.images[0].image)}`;
  const name = h("input.name", { value: code.name, maxlength: 200, readonly: isGuest() });
  name.placeholder = isGuest() ? "Unnamed" : "Name it";
  name.ariaLabel = `Name of ${title}`;
  const standing = h("p.standing", { role: "status" });
  let saved = code.name ?? "";
  function say(isGuess) {
    name.classList.toggle("guess", isGuess);
    put(standing, name.value !== saved ? "Not saved yet; Enter saves it" : isGuess && "Guessed from searches");
  }
  say(Boolean(code.name) && !code.named);
  name.addEventListener("input", () => say(name.value === code.name && !code.named));
  let sent = null;
  async function save() {
    if (name.value === saved || name.value === sent) return;
    sent = name.value;
    if (await attempt("The name was not saved", () => write("PATCH", "codes", { code: code.code, name: sent }))) {
      saved = sent;
    }
    sent = null;
    say(false);
  }
  name.addEventListener("change", save);
  name.addEventListener("keydown", ({ key }) => key === "Enter" && save());
  const onchange = ({ target }) => choose(code.code, target.checked);
  const pile = code.images.slice(0, 3).map(({ image }) => picture(image, { lazy: true }));
  const photos = code.images.length < 100 ? count(code.images.length, "photo") : "100 photos or more";
  const onclick = () => go("concepts", { code: code.code });
  return h(
    "li.concept",
    {},
    h("button.pile", { type: "button", "aria-label": `Open ${title}`, onclick }, pile.reverse()),
    !isGuest() && h("input", { type: "checkbox", "aria-label": `Choose ${title}`, checked: isChosen, onchange }),
    name,
    standing,
    h("p", {}, `${photos} · ${count(code.confidence, "pick")}`),
  );
}

/** Merges the codes into the one whose name stays. Of several names, the person chooses. */
async function merge(codes) {
  const named = codes.filter((code, index) => code.name && codes.findIndex(({ name }) => name === code.name) === index);
  let heir = named.find((code) => code.named) ?? named[0] ?? codes[0];
  const choice = (code) => {
    const onchange = () => {
      heir = code;
    };
    return h("label", {}, h("input", { type: "radio", name: "heir", checked: code === heir, onchange }), code.name);
  };
  const fields = named.length > 1 && h("fieldset.heirs", {}, h("legend", {}, "Which name stays?"), named.map(choice));
  const text = "They become one, for everyone. A photo that was taken out of one stays out. This cannot be undone.";
  if (!(await confirmed(`Merge ${count(codes.length, "concept")}?`, text, "Merge", { fields }))) return false;
  return attempt("Could not merge", async () => {
    // A name that came from search words would give way to any other.
    if (fields && !heir.named) await write("PATCH", "codes", { code: heir.code, name: heir.name });
    for (const { code } of codes.filter((each) => each !== heir)) {
      await write("POST", "codes/merges", { code, into: heir.code });
    }
  });
}

async function remove(codes) {
  const text = "The photos stay in the library. This cannot be undone.";
  if (!(await confirmed(`Delete ${count(codes.length, "concept")}?`, text, "Delete"))) return false;
  return attempt("Could not delete", async () => {
    for (const { code } of codes) await write("DELETE", "codes", undefined, { code });
  });
}

async function overview(main, signal) {
  const [list, bottom, actions] = [h("ul.concepts"), h("div"), h("div.actions")];
  const chosen = new Set(recall().chosen);
  let codes = [];
  let cards = new Map();

  function choose(number, isChosen) {
    chosen[isChosen ? "add" : "delete"](number);
    drawActions();
  }

  async function edit(action) {
    // Read afresh, as a name may have been typed a moment ago.
    if (!(await attempt("The concepts could not be read", load)) || !chosen.size) return;
    if (!(await action(codes.filter(({ code }) => chosen.has(code))))) return;
    chosen.clear();
    for (const box of list.querySelectorAll(":checked")) box.checked = false;
    drawActions();
    main.focus({ preventScroll: true });
  }

  function drawActions() {
    remember({ chosen: [...chosen] });
    actions.hidden = !chosen.size;
    put(tally, `${chosen.size} chosen`);
    merging.disabled = chosen.size < 2;
  }

  function extend() {
    remember({ shown: cards.size + SHOWN_AT_ONCE });
    draw();
  }

  /** A card stays while its code is the same, or while a name is being typed in it. */
  function draw() {
    const before = cards;
    cards = new Map();
    for (const code of codes.slice(0, recall().shown ?? SHOWN_AT_ONCE)) {
      const [old, content] = [before.get(code.code), JSON.stringify(code)];
      const stays = old && (old.content === content || old.element.querySelector(".name:focus"));
      cards.set(code.code, stays ? old : { content, element: card(code, chosen.has(code.code), choose) });
    }
    const elements = [...cards.values()].map((each) => each.element);
    for (const element of [...list.children]) if (!elements.includes(element)) element.remove();
    for (const [index, element] of elements.entries()) {
      if (list.children[index] !== element) list.insertBefore(element, list.children[index]);
    }
    const empty = `Search, and pick the photos that you mean.${isGuest() ? " A concept shows once three others agree." : ""}`;
    const onward = h("a.button.primary", { href: "#/search" }, "Search");
    put(
      bottom,
      cards.size < codes.length && h("button.wide", { type: "button", onclick: extend }, "Show more"),
      !codes.length && blank("stack", "No concepts yet", empty, onward),
    );
  }

  async function load() {
    codes = await allCodes(signal);
    for (const number of chosen) if (!codes.some(({ code }) => code === number)) chosen.delete(number);
    keepingFocus(draw);
    drawActions();
  }

  const tally = h("span", { role: "status" });
  const merging = h("button.primary", { type: "button", onclick: () => edit(merge) }, "Merge");
  put(actions, tally, h("button.quiet", { type: "button", onclick: () => edit(remove) }, "Delete"), merging);
  const top = heading("Concepts", "Groups of photos that people have picked together in their searches");
  await keepFresh(signal, load, ["codes", "images"]);
  put(main, top, list, bottom, actions);
}

export async function concepts(main, signal) {
  const open = place().query.get("code");
  if (!open) return overview(main, signal);
  const name = (await allCodes(signal)).find(({ code }) => String(code) === open)?.name;
  return concept(main, signal, open, name);
}
