// Justified rows that keep each image's shape. Only the rows near the window exist as elements.

import { h } from "./dom.js";
import { myRating } from "./ratings.js";
import { register } from "./router.js";

const GAP = 4;
const USUAL_ASPECT = 4 / 3;

/** Each item's box, and each row's top and first item. */
function layOut(items, width) {
  const target = width < 600 ? 150 : 216;
  const aspects = items.map((item) => Math.min(3.5, Math.max(0.4, item.aspect ?? USUAL_ASPECT)));
  const [boxes, rows] = [[], []];
  let top = 0;
  for (let first = 0, end = 0; first < items.length; first = end) {
    const heightWith = (sum, number) => (width - GAP * (number - 1)) / sum;
    let sum = aspects[end++];
    for (; end < items.length; sum += aspects[end++]) {
      const [now, fuller] = [heightWith(sum, end - first), heightWith(sum + aspects[end], end - first + 1)];
      if (now * fuller < target * target) break;
    }
    const full = heightWith(sum, end - first);
    const height = end === items.length && full > 1.3 * target ? target : full;
    for (let index = first, left = 0; index < end; left += aspects[index++] * height + GAP) {
      boxes.push({ left, top, width: aspects[index] * height, height, row: rows.length });
    }
    rows.push({ top, first });
    top += height + GAP;
  }
  return { boxes, rows, height: top };
}

export class Grid {
  #items = [];
  #layout = layOut([], 0);
  #tiles = new Map();
  #current = 0;
  #loading = null;

  /**
   * `tile(item)` makes an item's content, after which comes the user's rating, and `update(element, item)` renews it.
   * `more()` adds items, near the end and to get back to where the reader was.
   */
  constructor({ label, tile, update, more, signal }) {
    Object.assign(this, { tile, update, more });
    this.element = h("ul.grid", { "aria-label": label, onkeydown: (event) => this.#move(event) });
    this.element.addEventListener("focusin", ({ target }) => {
      this.#current = target.closest("li").ariaPosInSet - 1;
      this.#draw();
    });
    const resizing = new ResizeObserver(() => {
      if (this.element.clientWidth !== this.width) requestAnimationFrame(() => this.show(this.#items));
    });
    resizing.observe(this.element);
    register(this, signal);
    signal.addEventListener("abort", () => resizing.disconnect());
    for (const change of ["scroll", "resize"]) {
      addEventListener(change, () => this.#draw(), { signal, passive: true, capture: true });
    }
  }

  get items() {
    return this.#items;
  }

  show(items) {
    const current = this.#items[this.#current]?.image;
    const moved = items.findIndex((item) => item.image === current);
    if (moved >= 0 && this.element.contains(document.activeElement)) this.#current = moved;
    this.width = this.element.clientWidth;
    this.#items = items;
    this.#layout = layOut(this.width ? items : [], this.width);
    this.#current = Math.max(0, Math.min(this.#current, items.length - 1));
    this.element.style.height = `${this.#layout.height}px`;
    this.#draw(true);
  }

  focus(index = this.#current, options = {}) {
    this.#current = index;
    this.#draw();
    this.#tiles.get(this.#items[index]?.image)?.querySelector("button").focus(options);
  }

  /** Adds items until the grid goes down to `y` on the page, or there are no more. */
  async reach(y) {
    while (this.more && this.element.isConnected && scrollY + this.element.getBoundingClientRect().bottom < y) {
      const before = this.#items.length;
      await this.#fetchMore();
      if (this.#items.length <= before) return;
    }
  }

  /** Gives an image its tile, wherever the window is, so that it can take the focus. */
  prepare(image) {
    const index = this.#items.findIndex((item) => item.image === image);
    if (index < 0) return;
    this.#current = index;
    this.#draw();
  }

  /** The index of the first item whose row begins in the window. */
  firstInView() {
    return Math.min(this.#firstBelow(-this.element.getBoundingClientRect().top - 1), this.#items.length - 1);
  }

  /** How far down the page an item is. */
  topOf(index) {
    return Math.round(scrollY + this.element.getBoundingClientRect().top + (this.#layout.boxes[index]?.top ?? 0));
  }

  #firstBelow(y) {
    const { rows, boxes } = this.#layout;
    let [low, high] = [0, rows.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (rows[middle].top < y) low = middle + 1;
      else high = middle;
    }
    return rows[low]?.first ?? boxes.length;
  }

  #draw(changed = false) {
    const { boxes } = this.#layout;
    const scrolled = -this.element.getBoundingClientRect().top;
    const [first, end] = [this.#firstBelow(scrolled - innerHeight), this.#firstBelow(scrolled + 2 * innerHeight)];
    const near = Array.from({ length: end - first }, (_, step) => first + step);
    // The tile that has the keyboard stays, however far the window has gone.
    const wanted = [...new Set(boxes.length ? [this.#current, ...near] : [])].sort((one, two) => one - two);
    const [before, focused] = [this.#tiles, this.element.contains(document.activeElement)];
    this.#tiles = new Map(wanted.map((index) => [this.#items[index].image, this.#place(index, before, changed)]));
    for (const [id, element] of before) if (!this.#tiles.has(id)) element.remove();
    for (const [place, element] of [...this.#tiles.values()].entries()) {
      if (this.element.children[place] !== element) this.element.insertBefore(element, this.element.children[place]);
    }
    const hasLostFocus = changed && focused && !this.element.contains(document.activeElement);
    if (hasLostFocus) this.focus(this.#current, { preventScroll: true });
    if (this.more && boxes.length && end === boxes.length) this.#fetchMore();
  }

  #place(index, before, changed) {
    const [item, box] = [this.#items[index], this.#layout.boxes[index]];
    const element =
      before.get(item.image) ?? h("li.tile", { "data-image": item.image }, this.tile(item), myRating(item.image));
    if (changed || !before.has(item.image)) {
      this.update?.(element, item);
      element.ariaPosInSet = index + 1;
      element.ariaSetSize = this.#items.length;
      const translate = `${box.left}px ${box.top}px`;
      Object.assign(element.style, { translate, width: `${box.width}px`, height: `${box.height}px` });
    }
    for (const button of element.querySelectorAll("button")) button.tabIndex = index === this.#current ? 0 : -1;
    return element;
  }

  #fetchMore() {
    // Deferred, as `more` may show items and so come back here.
    this.#loading ??= Promise.resolve()
      .then(() => this.more())
      .finally(() => {
        this.#loading = null;
      });
    return this.#loading;
  }

  #move(event) {
    const { boxes, rows } = this.#layout;
    const here = boxes[this.#current];
    const inRow = (row) => {
      if (!rows[row]) return this.#current;
      let index = rows[row].first;
      while (boxes[index + 1]?.row === row && boxes[index + 1].left < here.left + here.width / 2) index++;
      return index;
    };
    const index = {
      ArrowLeft: this.#current - 1,
      ArrowRight: this.#current + 1,
      ArrowUp: inRow(here.row - 1),
      ArrowDown: inRow(here.row + 1),
      Home: 0,
      End: boxes.length - 1,
    }[event.key];
    if (!boxes[index] || event.altKey) return;
    event.preventDefault();
    this.focus(index);
  }
}
