const FRESH = 1000; // The milliseconds for which a reading is used, so that a clock that is set is soon followed.
const TICK = 0.002; // The least step, in milliseconds, that Unix seconds keep apart in whole microseconds.

/** The service's clock. A write that carries a time of its own from it can be sent twice, and changes nothing again. */
export class Clock {
  readonly #ask: () => Promise<string>;
  #offset = 0;
  #readAt = { steady: -Infinity, wall: -Infinity };
  #reading?: Promise<void>;
  #latest = 0;

  constructor(ask: () => Promise<string>) {
    this.#ask = ask;
  }

  /** Reads the clock if it is due. Calls that overlap share a reading, and so go on in the order of their making. */
  async update(): Promise<void> {
    // The steady clock may stop while a device sleeps, and the wall clock may be set.
    const ages = [performance.now() - this.#readAt.steady, Math.abs(Date.now() - this.#readAt.wall)];
    if (Math.max(...ages) > FRESH) {
      this.#reading ??= this.#read().finally(() => {
        this.#reading = undefined;
      });
    }
    await this.#reading;
  }

  /** Unix seconds, later than the last. They may be a little ahead, which the service takes for the time of arrival. */
  stamp(): number {
    const now = performance.now() + this.#offset;
    const isSetBack = now < this.#latest - FRESH;
    this.#latest = isSetBack ? now : Math.max(now, this.#latest + TICK);
    return this.#latest / 1000;
  }

  async #read(): Promise<void> {
    const asked = { steady: performance.now(), wall: Date.now() };
    const service = Date.parse(await this.#ask()) + 1; // Parsing cuts off the microseconds.
    this.#offset = service - asked.steady;
    this.#readAt = asked;
  }
}
