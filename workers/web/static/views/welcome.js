// Before there is anything to see: the key, a name, and the first photos.

import { blank, h, heading, put } from "../dom.js";
import { isGuest, library, onStatus, refresh, user } from "../library.js";
import { go, place } from "../router.js";
import { filePicker, upload } from "../uploads.js";

function ask(main, { title, text, label, button, submit, ...field }) {
  const input = h("input", { required: true, pattern: ".*\\S.*", ...field });
  const fault = h("p.fault", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    put(fault, await submit(input.value.trim()));
  };
  put(
    main,
    h(
      "form.welcome",
      { onsubmit },
      h("img", { src: "static/icon.svg", alt: "" }),
      h("h1", {}, title),
      h("p", {}, text),
      h("label", {}, label, input),
      h("button.primary", {}, button),
      fault,
    ),
  );
  input.focus();
  input.select();
}

export function signIn(main) {
  ask(main, {
    title: "This library is private",
    text: "Open your invitation, or enter a key. It is kept in this browser.",
    label: "Key",
    button: "Sign in",
    type: "password",
    autocomplete: "current-password",
    pattern: "[ -~]+",
    async submit(key) {
      localStorage.setItem("key", key);
      await refresh();
      return "That key is not right, or has expired.";
    },
  });
}

export function signOut(main) {
  const onclick = () => {
    localStorage.removeItem("key");
    location.replace(location.pathname);
  };
  const text = "To come back, open your invitation again.";
  const buttons = [
    h("button.quiet", { type: "button", onclick: () => go("rate") }, "Stay"),
    h("button.primary", { type: "button", onclick }, "Sign out"),
  ];
  put(main, heading(`You are ${user()}`), blank("heart", "Sign out?", text, h("div.buttons", {}, buttons)));
}

export function chooseName(main) {
  ask(main, {
    title: "Welcome to Eyeful",
    text: "Rate a few photos, and it learns what you find beautiful. Each name has a taste of its own.",
    label: "Your name",
    button: "Start",
    value: user() ?? library.status.owner,
    maxlength: 200,
    autocomplete: "nickname",
    submit(name) {
      localStorage.setItem("user", name);
      go(["", "name"].includes(place().name) ? "rate" : place().name, place().query);
    },
  });
}

function invitation({ indexing, encoder }) {
  if (indexing) return blank("photo", "Reading your photos", "The first ones will be here in a moment.");
  if (isGuest()) return blank("photo", "No photos yet", "They will be here once the library's owner adds some.");
  if (encoder === "none") return blank("photo", "No images yet", "This library takes vectors, at POST /v1/images.");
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
