// Which of a grid's photos are selected. The history entry keeps it, through Back and a reload.

import { recall, remember } from "./router.js";

const MOST_REMEMBERED = 10_000;

export class Selection {
  #ids = null;
  #chosen = new Set();
  #anchor = null;
  /** What was selected before the range that Shift is now drawing. */
  #base = new Set();

  constructor(changed) {
    this.changed = changed;
  }

  get size() {
    return this.#chosen.size;
  }

  /** The selected ids, in the grid's order. */
  get ids() {
    return this.#ids.filter((id) => this.#chosen.has(id));
  }

  has(id) {
    return this.#chosen.has(id);
  }

  /** Takes the ids that the grid now shows. Nothing else stays selected, so no action reaches a photo unseen. */
  among(ids) {
    const { listed = [], isInverted = false } = recall().selection ?? {};
    const remembered = new Set(listed);
    const stays = this.#ids ? (id) => this.has(id) : (id) => remembered.has(id) !== isInverted;
    this.#ids = ids;
    this.#base = new Set(ids.filter((id) => this.#base.has(id)));
    this.#become(new Set(ids.filter(stays)));
  }

  toggle(id) {
    this.#base = new Set(this.#chosen);
    if (!this.#base.delete(id)) this.#base.add(id);
    this.#anchor = id;
    this.#become(this.#base);
  }

  /** Selects from the photo that was last toggled, or else from `start`, to this one. */
  extendTo(id, start = id) {
    if (!this.#ids.includes(this.#anchor)) [this.#anchor, this.#base] = [start, this.#chosen];
    const ends = [this.#ids.indexOf(this.#anchor), this.#ids.indexOf(id)];
    this.#become(new Set([...this.#base, ...this.#ids.slice(Math.min(...ends), Math.max(...ends) + 1)]));
  }

  all() {
    this.#anchor = null;
    this.#become(new Set(this.#ids));
  }

  clear() {
    this.#anchor = null;
    this.#become(new Set());
  }

  #become(chosen) {
    this.#chosen = chosen;
    const isInverted = chosen.size > MOST_REMEMBERED;
    const listed = isInverted ? this.#ids.filter((id) => !chosen.has(id)) : [...chosen];
    remember({ selection: listed.length > MOST_REMEMBERED ? null : { listed, isInverted } });
    this.changed();
  }
}
