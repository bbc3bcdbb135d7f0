// One press does one thing. By the second click of a double click, another photo or another button may lie under the
// pointer, so no button or link gets it, unless it has `data-repeats`. The same goes for a held Enter.

const DOUBLE_TAP = { milliseconds: 350, pixels: 24 };

let isTouch = false;
let lastClick = null;

function actsOnce({ target }) {
  return target.closest?.("button, a") && !target.closest("[data-repeats]");
}

/** Not every browser counts taps in `detail`. */
function isSecondTap({ timeStamp, clientX, clientY }) {
  if (!isTouch || !lastClick || timeStamp - lastClick.timeStamp > DOUBLE_TAP.milliseconds) return false;
  return Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < DOUBLE_TAP.pixels;
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onPointer({ pointerType }) {
  isTouch = pointerType === "touch";
}

function onClick(event) {
  if (!event.detail) return; // From the keyboard or a script.
  const isSecond = event.detail > 1 || isSecondTap(event);
  lastClick = event;
  if (isSecond && actsOnce(event)) swallow(event);
}

function onKey(event) {
  if (event.repeat && event.key === "Enter" && actsOnce(event)) swallow(event);
}

export function ignoreRepeatedPresses() {
  addEventListener("pointerdown", onPointer, { capture: true });
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}
