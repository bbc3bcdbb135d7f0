// Culling: a shoot's bursts, one at a time above all the rest. The address holds the shoot, the frame and the zoom.

import { get, post, send } from "../api.js";
import { downloadOriginals } from "../bulk.js";
import { Burst, replaced, sentence } from "../burst.js";
import { keepFresh } from "../changes.js";
import { blank, count, h, heading, icon, iconButton, isShortcut, put } from "../dom.js";
import { Grid } from "../grid.js";
import { user } from "../library.js";
import { attempt, tell } from "../notices.js";
import { picture, shortName } from "../picture.js";
import { confirmed } from "../questions.js";
import { amend, go, place, recall, remember } from "../router.js";
import { view } from "../viewer.js";

const USUAL_SHARE = 1 / 5; // of a shoot, offered as the number to keep
const LARGEST_SHOOT = 20_000;
const PAN = 0.05;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = "← → frame · ↑ ↓ burst · K keeps · X drops · Z undoes · Space zooms · Shift with arrows pans · V opens";

function chooser({ shoots, culls }, query) {
  const option = ({ folder, photos }) => {
    const selected = folder === (query.get("folder") ?? (query.has("keep") ? "" : shoots[1]?.folder));
    return h("option", { value: folder, selected }, `${folder || "All photos"} (${photos.toLocaleString("en")})`);
  };
  const offerCount = () => {
    const stored = culls.find((each) => each.folder === folder.value);
    keep.value = stored?.keep ?? Math.ceil(USUAL_SHARE * shoots[folder.selectedIndex].photos);
  };
  const folder = h("select", { onchange: offerCount }, shoots.map(option));
  const keep = h("input", { type: "number", min: 1, max: LARGEST_SHOOT, required: true, value: query.get("keep") });
  if (!keep.value) offerCount();
  const onsubmit = (event) => {
    event.preventDefault();
    go("cull", { folder: folder.value, keep: keep.valueAsNumber });
  };
  const fields = [h("label", {}, "Shoot", folder), h("label", {}, "How many", keep)];
  return h("form.shoot", { onsubmit }, fields, h("button.wide", { type: "submit" }, "Cull"));
}

function inside({ x, y }) {
  const share = (value) => Number(Math.min(1, Math.max(0, value || 0)).toFixed(3));
  return { x: share(x), y: share(y) };
}

function spotIn(query) {
  const [x, y] = (query.get("zoom") ?? "").split(",").map(Number);
  return query.has("zoom") ? inside({ x, y }) : null;
}

/** The frame that stands for a burst. */
function leader({ frames, best }) {
  return frames.find((frame) => frame.image === best);
}

/** The request that gives frames the decisions that they have in this list. */
function decisions(frames) {
  const images = (test) => frames.filter(test).map((frame) => frame.image);
  const [kept, dropped] = [images((frame) => frame.swapped), images((frame) => frame.dropped)];
  return { kept, dropped, withdrawn: images((frame) => !frame.swapped && !frame.dropped) };
}

async function writeMarks(shoot, picks) {
  const text =
    "Each gets the keyword “Eyeful pick” in a sidecar and, unless it has stars, yours or predicted ones. " +
    "The shoot's other photos lose those marks. No original is changed.";
  if (!(await confirmed(`Mark ${count(picks.length, "pick")} for your editor?`, text, "Write", { kind: "primary" }))) {
    return;
  }
  await attempt("The picks were not marked", async () => {
    const { marked, failures } = await post("culls/marks", { ...shoot, picks });
    const failed = failures.length ? ` ${count(failures.length, "photo")} failed, such as ${failures[0]}` : "";
    tell("marks", `Marked ${count(marked, "pick")} in XMP.${failed}`, failed ? "bad" : "plain");
  });
}

async function review(main, signal, query) {
  const shoot = { user: user(), folder: query.get("folder") };
  const swaps = recall().swaps ?? [];
  let bursts = [];
  let current = query.get("frame");
  let spot = spotIn(query);
  let turn = Promise.resolve();

  const burstOf = (image) => bursts.find(({ frames }) => frames.some((frame) => frame.image === image));
  const frameOf = (image) => burstOf(image)?.frames.find((frame) => frame.image === image);
  const picks = () => bursts.flatMap(({ frames }) => frames.filter((each) => each.kept).map((each) => each.image));

  /** Loads and swaps take turns, so that each starts from what the one before has left. */
  function inTurn(step) {
    const done = turn.then(step);
    turn = done.catch(() => {});
    return done;
  }

  async function load(again = false) {
    ({ bursts } = await post("culls", { ...shoot, keep: Number(query.get("keep")), store: true, again }, signal));
    if (!burstOf(current)) current = leader(bursts[0]).image;
    const photos = bursts.reduce((sum, { frames }) => sum + frames.length, 0);
    const text = `${count(picks().length, "pick")} of ${photos.toLocaleString("en")}`;
    if (tally.textContent !== text) put(tally, text);
    parts.ariaBusy = false;
    draw();
  }

  function draw() {
    const shown = burstOf(current);
    const index = bursts.indexOf(shown);
    const text = `Burst ${index + 1} of ${bursts.length}`;
    if (title.textContent !== text) put(title, text);
    previous.ariaDisabled = index === 0;
    next.ariaDisabled = index === bursts.length - 1;
    undoing.ariaDisabled = !swaps.length;
    burst.show(shown.frames, current, spot);
    grid.show(bursts.map((each, number) => ({ ...leader(each), number, frames: each.frames })));
  }

  function note() {
    if (!signal.aborted) amend({ frame: current, zoom: spot && `${spot.x},${spot.y}` });
  }

  function moveTo(image) {
    current = image;
    draw();
    burst.focus(image);
  }

  function step(across, down) {
    const shown = burstOf(current);
    const other = down ? bursts[bursts.indexOf(shown) + down] : null;
    const frame = other ? leader(other) : shown.frames[shown.frames.indexOf(frameOf(current)) + across];
    if (frame) moveTo(frame.image);
  }

  function zoom(wanted) {
    spot = wanted && inside(wanted);
    draw();
    note();
  }

  async function apply(change, done) {
    await attempt("Your decision was not stored", async () => {
      await send("POST", "culls/swaps", { body: { user: shoot.user, ...change } });
      done();
      if (!signal.aborted) remember({ swaps });
      await load();
    });
  }

  /** Keeps or drops a frame. `swaps` notes the request that undoes it. */
  function decide(image, kept) {
    return inTurn(async () => {
      const frame = frameOf(image);
      if (!frame || frame.kept === kept) return;
      const rivals = kept && !frame.set ? replaced(burstOf(image).frames) : [];
      const change = kept ? { kept: [image], dropped: rivals.map((each) => each.image) } : { dropped: [image] };
      await apply(change, () => swaps.push(decisions([frame, ...rivals])));
      put(said, `${shortName(image)}: ${frameOf(image)?.reason}`);
    });
  }

  function undo() {
    return inTurn(async () => {
      if (!swaps.length) return;
      const [image] = Object.values(swaps.at(-1)).flat();
      await apply(swaps.at(-1), () => swaps.pop());
      if (signal.aborted || !burstOf(image)) return;
      moveTo(leader(burstOf(image)).image);
      note();
      put(said, "Undone");
    });
  }

  async function pickAgain() {
    const text = "The picks are made afresh, by your ratings as they are now. What you have kept or dropped stays so.";
    if (!(await confirmed("Pick again?", text, "Pick", { kind: "primary" }))) return;
    await attempt("No new picks were made", () => load(true));
  }

  function open() {
    const ids = burstOf(current).frames.map((frame) => frame.image);
    view(ids, ids.indexOf(current));
  }

  function onkeydown(event) {
    if (!isShortcut(event) || document.querySelector("dialog[open]") || !bursts.length) return;
    const arrow = !event.target.closest(".grid") && ARROWS[event.key];
    if (arrow) event.preventDefault();
    if (arrow && !(event.shiftKey && spot)) step(...arrow);
    else if (event.repeat) return;
    else if (arrow) zoom({ x: spot.x + PAN * arrow[0], y: spot.y + PAN * arrow[1] });
    else if (event.key === "Escape") zoom(null);
    else
      ({ k: () => decide(current, true), x: () => decide(current, false), z: undo, v: open })[
        event.key.toLowerCase()
      ]?.();
  }

  const turnTo = (image) => {
    moveTo(image);
    note();
  };
  const burst = new Burst({
    zoom: (clicked) => zoom(spot ? null : clicked),
    act: (image) => decide(image, !frameOf(image).kept),
    enter(image) {
      if (image === current) return;
      current = image;
      draw();
      note();
    },
  });
  const grid = new Grid({
    label: "All bursts",
    signal,
    tile: ({ image }) => [
      h("button.photo", { type: "button", onclick: () => turnTo(image) }, picture(image)),
      h("span.corner"),
    ],
    update(tile, { number, frames, kept, reason }) {
      const [photo, corner] = tile.children;
      const text = kept ? `${frames.filter((frame) => frame.kept).length} of ${frames.length}` : sentence(reason);
      tile.classList.toggle("dropped", !kept);
      photo.ariaCurrent = frames.some(({ image }) => image === current);
      photo.ariaLabel = `Burst ${number + 1}: ${text}`;
      put(corner, h("span.score", {}, kept && icon("check"), text));
    },
  });
  const turner = (side, label, down) => {
    const onclick = () => {
      step(0, down);
      note();
    };
    const button = iconButton(side, label, onclick, "bare");
    button.dataset.repeats = "";
    return button;
  };
  const [previous, next] = [turner("left", "Previous burst", -1), turner("right", "Next burst", 1)];
  const [title, said] = [h("h2", { "aria-live": "polite" }), h("span.unseen", { role: "status" })];
  const tally = h("span", { role: "status" });
  const undoing = h("button.quiet", { type: "button", onclick: undo }, icon("undo"), "Undo");
  const repicking = h("button.quiet", { type: "button", onclick: () => inTurn(pickAgain) }, "Pick again");
  const marking = h("button.primary", { type: "button", onclick: () => inTurn(() => writeMarks(shoot, picks())) });
  const copying = h(
    "button.quiet",
    { type: "button", onclick: () => inTurn(() => downloadOriginals(picks())) },
    "Download",
  );
  const parts = h(
    "section.culling",
    { "aria-busy": "true" },
    h("div.actions", {}, tally, repicking, copying, put(marking, "Write XMP")),
    h("div.turning", {}, previous, title, next, undoing, said),
    burst.element,
    h("p.aside.keys", {}, KEYS),
    h("h2", {}, "All bursts"),
    grid.element,
  );
  main.append(parts);
  put(title, "Culling…");
  addEventListener("keydown", onkeydown, { signal });
  // Browsers limit how often the address changes, so that waits until a held key is let go.
  addEventListener("keyup", ({ key }) => key in ARROWS && !document.querySelector("dialog[open]") && note(), {
    signal,
  });
  await keepFresh(signal, () => inTurn(load), ["ratings", "images"]);
  if (!recall().swaps) burst.focus(current);
  remember({ swaps });
}

export async function cull(main, signal) {
  const { query } = place();
  const { shoots, culls } = await get("shoots", { user: user() }, signal);
  if (!(Number.isInteger(Number(query.get("keep"))) && query.get("keep") >= 1)) query.delete("keep");
  if (!query.has("keep") && !query.has("folder") && culls.length) {
    for (const [name, value] of Object.entries(culls[0])) if (value) query.set(name, value);
    amend(Object.fromEntries(query));
  }
  put(main, heading("Cull", null, shoots.length > 0 && chooser({ shoots, culls }, query)));
  if (query.has("keep")) return review(main, signal, query);
  const text = "Eyeful picks the best frame of each burst, and says why. Keep or drop any as you see fit.";
  if (shoots.length) main.append(blank("burst", "Choose a shoot, and how many to keep", text));
  else main.append(blank("burst", "There is nothing to cull", "It takes a folder of up to 20,000 photos."));
}
