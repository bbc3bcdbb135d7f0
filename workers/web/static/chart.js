// A small line chart over time.

import { h, put, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [600, 150];

/** The next of 1, 2, 5, 10, 20 and so on. */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((step) => step * power >= value);
}

/** `draw` takes points `{at, value}`, with `at` in milliseconds. A value of `null` is not known yet. */
export function chart(title, note, digits) {
  const [now, plot, span] = [h("b"), h("div.plot"), h("span")];
  const text = (value) => value.toLocaleString("en", { maximumFractionDigits: digits });
  const times = h("div.times", {}, span, h("span", {}, "now"));
  const element = h("section.chart", {}, h("h2", {}, title), h("p", {}, now, note), plot, times);

  function draw(all) {
    const points = all.filter(({ value }) => value !== null);
    const [first, last] = [points.at(0), points.at(-1)];
    const seconds = Math.max(60, last ? (last.at - first.at) / 1000 : 0);
    const most = Math.max(...points.map(({ value }) => value));
    const top = ceiling(Math.max(1, most));
    const x = (at) => WIDTH * (1 - (last.at - at) / 1000 / seconds);
    const line = points
      .map(({ at, value }) => `${x(at).toFixed(1)},${(HEIGHT * (1 - value / top)).toFixed(1)}`)
      .join(" ");
    const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img" };
    const drawing = svg(
      "svg",
      {
        ...attributes,
        "aria-label": `${title}: ${last ? `${text(last.value)} now, and at most ${text(most)}` : "none yet"}`,
      },
      svg("path", { class: "rule", d: `M0 0H${WIDTH}M0 ${HEIGHT / 2}H${WIDTH}M0 ${HEIGHT}H${WIDTH}` }),
      last && svg("polygon", { points: `${x(first.at)},${HEIGHT} ${line} ${WIDTH},${HEIGHT}` }),
      svg("polyline", { points: line }),
    );
    put(plot, h("div.scale", { "aria-hidden": "true" }, h("span", {}, text(top)), h("span", {}, "0")), drawing);
    put(now, last ? text(last.value) : "–");
    put(span, seconds < 120 ? `${Math.round(seconds)} s ago` : `${Math.round(seconds / 60)} min ago`);
  }
  return { element, draw };
}
