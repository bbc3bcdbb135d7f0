// Before there is anything to see: the key, a name, and the first photos.

import { refusal, refusedLink, tryKey } from "../access.js";
import { account, signIn, signOut } from "../account.js";
import { get } from "../api.js";
import { blank, count, h, heading, put } from "../dom.js";
import { isGuest, library, onStatus, user } from "../library.js";
import { unsent } from "../outbox.js";
import { go, link, place } from "../router.js";
import { filePicker, upload } from "../uploads.js";

const OFFERED_NAMES = 8;

function ask(main, { title, text, label, button, submit, before, after, ...field }) {
  const fault = h("div.fault", { role: "alert" });
  const input = h("input", { required: true, pattern: ".*\\S.*", oninput: () => put(fault), ...field });
  const onsubmit = async (event) => {
    event.preventDefault();
    put(fault, await submit(input.value.trim())).scrollIntoView({ block: "nearest" });
  };
  put(
    main,
    h(
      "form.welcome",
      { onsubmit },
      h("img", { src: "static/icon.svg", alt: "" }),
      h("h1", {}, title),
      h("p", {}, text),
      before,
      h("label", {}, label, input),
      h("button.primary", {}, button),
      fault,
      after,
    ),
  );
  input.focus();
  input.select();
}

/** `problem` is the service's refusal of this tab's key, or of its having none. */
export function askForKey(main, problem) {
  ask(main, {
    title: account.key ? "You are signed out" : "This library is private",
    text: refusedLink()
      ? `That link was not used. ${refusedLink()}`
      : account.key
        ? refusal(account.key, problem)
        : "Open your invitation, or enter a key. It is kept in this browser.",
    after: account.key && h("button.quiet", { type: "button", onclick: signOut }, "Sign out"),
    label: "Key",
    button: "Sign in",
    type: "password",
    autocomplete: "current-password",
    submit: tryKey,
  });
}

function leaving() {
  const waiting = unsent().size;
  return [
    waiting > 0 && h("p", {}, `${count(waiting, "rating")} not sent yet will wait here until ${user()} is back.`),
    h(
      "div.buttons",
      {},
      user() && h("button.quiet", { type: "button", onclick: () => go("rate") }, "Stay"),
      h(`button.${isGuest() ? "primary" : "quiet"}`, { type: "button", onclick: signOut }, "Sign out"),
    ),
  ];
}

export function confirmSignOut(main) {
  const text = "Signing out holds for every tab of this browser. To come back, open your invitation again.";
  const icon = h("img", { src: "static/icon.svg", alt: "" });
  put(main, h("div.welcome", {}, icon, h("h1", {}, `You are ${user()}`), h("p", {}, text), leaving()));
}

/** After a bad link. Whoever opened it may not be the person who is signed in. */
export function askWhoItIs(main) {
  const onclick = () => {
    refusedLink({ settled: true });
    go("rate");
  };
  const buttons = [
    h("button.quiet", { type: "button", onclick }, user() ? `Go on as ${user()}` : "Go on"),
    h("button.primary", { type: "button", onclick: signOut }, "Sign out"),
  ];
  const whose = user() && h("p", {}, "This browser is signed in as ", h("b", {}, user()), ". Is that you?");
  const text = [h("h1", {}, "That link was not used"), h("p", {}, refusedLink()), whose];
  put(main, h("div.welcome", {}, h("img", { src: "static/icon.svg", alt: "" }), text, h("div.buttons", {}, buttons)));
}

function become(name) {
  signIn({ key: account.key, name }, ["", "name"].includes(place().name) ? link("rate") : location.hash);
}

function nameButton({ user: name, images }) {
  const rated = h("small", {}, count(images, "photo"));
  return h("button.wide", { type: "button", onclick: () => become(name) }, h("span", {}, name), " ", rated);
}

function isAlike(one, other) {
  return one.localeCompare(other, "en", { sensitivity: "base", ignorePunctuation: true }) === 0;
}

/** Only the operator's key gets here, and only it can list the names. */
export async function chooseName(main, signal) {
  const { users } = await get("users/active", { n: 1000 }, signal);
  const known = users.filter(({ images }) => images > 0);
  const offered = known.slice(0, OFFERED_NAMES).map(nameButton);
  ask(main, {
    title: user() ? `You are ${user()}` : "Welcome to Eyeful",
    text: "Rate a few photos, and it learns what you find beautiful. Each name has a taste of its own.",
    before: known.length > 0 && h("div.names", { role: "group", "aria-label": "Known names" }, offered),
    label: "Your name",
    button: "Start",
    after: (user() || account.key) && leaving(),
    value: user() ?? library.status.owner,
    maxlength: 200,
    autocomplete: "nickname",
    submit(name) {
      const alike = known.filter((each) => isAlike(each.user, name));
      if (!alike.length || alike.some((each) => each.user === name)) return become(name);
      const anew = h("button.quiet", { type: "button", onclick: () => become(name) }, `No, start anew as ${name}`);
      return h("div.names", {}, h("p", {}, `${name} has no ratings. Did you mean this?`), alike.map(nameButton), anew);
    },
  });
}

function invitation({ indexing, encoder }) {
  if (indexing) return blank("photo", "Reading your photos", "The first ones will be here in a moment.");
  if (isGuest()) return blank("photo", "No photos yet", "They will be here once the library's owner adds some.");
  if (encoder === "none") return blank("photo", "No images yet", "This library takes vectors, which a program sends.");
  const text = "Or a whole folder. To leave a folder where it is, name it when you start Eyeful.";
  return blank("photo", "Drop photos here", text, filePicker("primary", "plus", "Choose photos", upload));
}

export function emptyLibrary(main, signal) {
  let indexing = null;
  const draw = (status) => {
    if (indexing === status.indexing > 0) return;
    indexing = status.indexing > 0;
    put(main, heading("Your library"), h("div.dropzone", {}, invitation(status)));
  };
  draw(library.status);
  onStatus(signal, draw);
}
