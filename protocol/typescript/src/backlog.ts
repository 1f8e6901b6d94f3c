import type { Event } from "./types.js";

const mostBytes = 1 << 20;

/** The events that the embedder has not read. When it is full, the run waits for its reader. */
export class Backlog {
  #events: { event: Event; size: number }[] = [];
  #bytes = 0;
  #ended = false;
  #sleepers: (() => void)[] = [];

  put(event: Event, size: number): void {
    if (this.#ended) return;
    this.#events.push({ event, size });
    this.#bytes += size;
    this.wake();
  }

  /** Undefined after the last. */
  async take(): Promise<Event | undefined> {
    while (this.#events.length === 0 && !this.#ended) await this.#change();
    const first = this.#events.shift();
    this.#bytes -= first?.size ?? 0;
    this.wake();
    return first?.event;
  }

  async room(isUrgent: () => boolean): Promise<void> {
    while (this.#bytes >= mostBytes && !isUrgent()) await this.#change();
  }

  end(): void {
    this.#ended = true;
    this.wake();
  }

  abandon(): void {
    this.#events = [];
    this.#bytes = 0;
    this.end();
  }

  wake(): void {
    for (const wake of this.#sleepers.splice(0)) wake();
  }

  #change(): Promise<void> {
    return new Promise((wake) => this.#sleepers.push(wake));
  }
}
