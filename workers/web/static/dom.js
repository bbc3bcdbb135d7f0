// Builds elements. A string child becomes a text node, so no name or id can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

/** `h("p.note", {title: "…"}, "text", child)` */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children. Lists are flattened, and `null` and `false` are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

const ICONS = {
  star: "m12 3.2 2.7 5.7 6.2.8-4.6 4.3 1.2 6.2-5.5-3-5.5 3 1.2-6.2-4.6-4.3 6.2-.8z",
  heart: "M12 20.2C5.5 15.8 3.2 12.6 3.2 9.2A4.6 4.6 0 0 1 12 7.3a4.6 4.6 0 0 1 8.8 1.9c0 3.4-2.3 6.6-8.8 11z",
  search: "M17.5 10.750a6.75 6.75 0 1 1-13.5 0 6.75 6.75 0 0 1 13.5 0zM15.7 15.7l4.8 4.8",
  stack: "M3.5 9.5h17v11h-17zM6 6.5h12M8.5 3.5h7",
  burst: "M10.5 5.5h10v13h-10zM7 5.5v13M3.5 5.5v13",
  mix: "M20.5 12A8.5 8.5 0 1 1 12 3.5V12zM15.2 3.2a8.5 8.5 0 0 1 5.6 5.6h-5.6z",
  pulse: "M2.5 12h4l3-8 5 16 3-8h4",
  photo: "M3.5 4.5h17v15h-17zM3.5 16l5-5 5 5 2.5-2.5 4.5 4.5M16 9h.01",
  folder: "M3.5 5.5h6l2 2.5h9v11h-17zM12 11v5M9.5 13.5h5",
  plus: "M12 5v14M5 12h14",
  check: "m5 12.5 4.5 4.5L19 7.5",
  cross: "m6 6 12 12M18 6 6 18",
  expand: "M14 4h6v6M10 20H4v-6M20 4l-6.5 6.5M4 20l6.5-6.5",
  undo: "M8.5 5 4 9.5 8.5 14M4 9.5h10.5a5 5 0 0 1 0 10H11",
  redo: "M15.5 5 20 9.5 15.5 14M20 9.5H9.5a5 5 0 0 0 0 10H13",
  skip: "m6 5.5 9 6.5-9 6.5zM18.5 5.5v13",
  left: "m15 5-7 7 7 7",
  right: "m9 5 7 7-7 7",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function iconButton(name, label, onclick, kind = "round") {
  return h(`button.${kind}`, { type: "button", "aria-label": label, title: label, onclick }, icon(name));
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function heading(title, subtitle, ...extras) {
  return h("div.heading", {}, h("div", {}, h("h1", {}, title), subtitle && h("p", {}, subtitle)), extras);
}

export function blank(name, title, text, ...actions) {
  return h("div.blank", {}, icon(name), h("h2", {}, title), h("p", {}, text), actions);
}

/** Whether a key press is meant for the page, and not for a text field or the browser. */
export function isShortcut(event) {
  const isTyping = event.target.closest("input:not([type=checkbox]), select, textarea");
  return !(event.ctrlKey || event.metaKey || event.altKey || isTyping);
}
