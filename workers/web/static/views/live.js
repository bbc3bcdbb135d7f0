// What the service is doing now.

import { get } from "../api.js";
import { keepFresh } from "../changes.js";
import { chart } from "../chart.js";
import { comparison } from "../comparison.js";
import { count, h, heading, put } from "../dom.js";
import { isGuest, library, onStatus } from "../library.js";

function totals({ images, ratings, users, codes, error }) {
  const everyones = { Ratings: ratings, People: users, Concepts: codes, "Drifts seen": error.drifts };
  const figures = { Photos: images, ...(isGuest() ? { "Your ratings": ratings } : everyones) };
  return Object.entries(figures).map(([name, value]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value.toLocaleString("en"))),
  );
}

function rates(samples) {
  return samples.slice(1).map(({ at, events }, before) => ({
    at,
    value: Math.max(0, (1000 * (events - samples[before].events)) / (at - samples[before].at)),
  }));
}

function unreadable(files, total) {
  const rows = files.map(({ file, cause }) => h("tr", {}, h("td", {}, file), h("td", {}, cause)));
  const head = h("tr", {}, h("th", { scope: "col" }, "File"), h("th", { scope: "col" }, "Cause"));
  return [
    h("h2", {}, total ? `${count(total, "file")} could not be read` : "Every file could be read"),
    total > 0 && h("div.files", { tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows))),
  ];
}

export async function live(main, signal) {
  const [figures, skipped] = [h("dl.totals"), h("section.skipped")];
  const compared = h("section.comparison");
  const events = chart("Events", "learned a second", 1);
  const lag = chart("Lag", "events waiting", 0);
  const error = chart("Prediction error", "RMSE, before each rating is learned", 2);
  let drawn = null;

  function draw(status) {
    put(figures, totals(status));
    // Only a change is drawn, so that the figures can be selected and copied.
    if (drawn !== JSON.stringify(status.holdout)) put(compared, status.holdout && comparison(status.holdout));
    drawn = JSON.stringify(status.holdout);
    compared.hidden = !status.holdout;
    events.draw(rates(library.samples));
    lag.draw(library.samples.map((sample) => ({ at: sample.at, value: sample.lag })));
    error.draw(library.samples.map((sample) => ({ at: sample.at, value: sample.error.rmse })));
  }

  async function list() {
    const { files } = await get("skipped", {}, signal);
    put(skipped, unreadable(files, Math.max(files.length, library.status.skipped)));
  }

  const charts = h("div.charts", {}, events.element, lag.element, error.element);
  put(
    main,
    heading("Live", `Encoder ${library.status.encoder}, scale ${library.status.scale}`),
    figures,
    skipped,
    compared,
    charts,
  );
  draw(library.status);
  onStatus(signal, draw);
  skipped.hidden = isGuest();
  if (!isGuest()) await keepFresh(signal, list, ["images"]);
}
