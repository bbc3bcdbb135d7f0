// The personal feed beside a stranger's, while some users are held out.

import { count, h } from "./dom.js";

const COLUMNS = ["Measure", "Personal", "Held out", "Lift"];

function percent(share, options) {
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1, ...options });
}

function signed(share) {
  return percent(share, { signDisplay: "exceptZero", minimumFractionDigits: 1 });
}

function moment(time) {
  return new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

function rate(value, measure) {
  if (value === null) return "–";
  return measure.endsWith("shown")
    ? percent(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 })
    : value.toFixed(2);
}

function row({ measure, personal, held_out, lift, low, high, verdict }) {
  const name = measure[0].toUpperCase() + measure.slice(1).replaceAll("_", " ");
  const finding =
    lift === null
      ? "Too little to tell"
      : [
          h("b", { "data-verdict": verdict }, `${signed(lift)}, ${verdict}`),
          h("p", {}, `${signed(low)} to ${signed(high)}`),
        ];
  const cells = [name, rate(personal, measure), rate(held_out, measure), finding];
  return h(
    "tr",
    {},
    cells.map((cell) => h("td", {}, cell)),
  );
}

export function comparison({ share, started, stopped, confidence, users, rates }) {
  const period = stopped ? `from ${moment(started)} to ${moment(stopped)}` : `since ${moment(started)}`;
  const sizes = `${count(users.personal, "user")} with a personal feed and ${users.held_out.toLocaleString("en")} with a stranger's`;
  const head = h(
    "tr",
    {},
    COLUMNS.map((name) => h("th", { scope: "col" }, name)),
  );
  const advice = stopped ? "" : " Judge them on a day that you chose beforehand, not when they first look good.";
  return [
    h("h2", {}, "Personal feed against a stranger's"),
    h("p", {}, `${percent(share)} held out ${period}: ${sizes}.`),
    h("table", {}, h("thead", {}, head), h("tbody", {}, rates.map(row))),
    h("p", {}, `The ranges are ${percent(confidence)} intervals.${advice}`),
  ];
}
