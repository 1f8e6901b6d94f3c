/// <reference lib="esnext.disposable" preserve="true" />
import { Backlog } from "./backlog.js";
import { Callbacks } from "./callbacks.js";
import { MetaharnessError, Refused } from "./errors.js";
import type { Options } from "./options.js";
import { Program } from "./program.js";
import { Ending, type Result } from "./result.js";
import type { Command, Event, Image, Landing, Outcome } from "./types.js";

const eventFormat = "metaharness.event/1";
const commandFormat = "metaharness.command/1";

/** A run, which starts at once. Leaving its loop early, or an `await using` block, ends it and its processes. */
export class Run implements AsyncIterable<Event>, AsyncDisposable {
  readonly #program: Program;
  readonly #isSession: boolean;
  readonly #callbacks: Callbacks;
  readonly #backlog = new Backlog();
  readonly #outcomes = new Map<string | null, (outcome: Outcome | null) => void>(); // by command
  readonly #verdict: Promise<Result | MetaharnessError>;
  #commands = 0;
  #waiting = 0; // callers who wait for what may lie behind events that they have yet to read
  #iterated = false;
  #over = false;

  /** @param kind the vendor: "claude" or "codex" */
  constructor(kind: string, options: Options) {
    options.signal?.throwIfAborted();
    this.#isSession = options.session ?? false;
    this.#callbacks = new Callbacks(options.decide, options.tools ?? [], (command) => this.#exchange(command));
    this.#program = new Program(kind, options);
    const abort = () => {
      this.#program.terminate();
      void this.#urgently(() => this.#verdict); // a program that is ending won't wait for a slow reader
    };
    options.signal?.addEventListener("abort", abort);
    this.#verdict = this.#read(new Ending(options.retainDir));
    void this.#verdict.then(() => options.signal?.removeEventListener("abort", abort));
  }

  /** Yields each event, also one that this release does not know. After the last, throws as `result` does. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Event, void> {
    this.#iterated = true;
    try {
      for (let event = await this.#backlog.take(); event; event = await this.#backlog.take()) yield event;
      await this.#concluded();
    } finally {
      await this.close();
    }
  }

  /**
   * Waits for the end. If no loop has begun, the events go to the record alone. A session ends after its queued turns.
   *
   * Throws {@link Refused} if the run was refused, and {@link MetaharnessError} if the program left no verdict.
   */
  async result(): Promise<Result> {
    if (!this.#iterated) this.#backlog.abandon();
    if (this.#isSession) await this.finish().catch(() => {}); // it is ending already
    return this.#urgently(() => this.#concluded());
  }

  /** Ends the run if it has not ended, and waits until its processes are gone and its record is sealed. */
  async close(): Promise<void> {
    this.#backlog.abandon();
    this.#program.terminate();
    await this.#verdict;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Carries out any command, and returns the turn in which it applies. Throws {@link Refused}. */
  send(command: Command): Promise<Landing | null> {
    return this.#urgently(() => this.#exchange(command));
  }

  /** Joins a session's running turn, or else starts the next. Resolves once the model has been given it. */
  steer(text: string, images?: Image[]): Promise<Landing | null> {
    return this.send({ command: "steer", text, images });
  }

  /** Queues a turn of a session. */
  async inject(text: string, images?: Image[]): Promise<void> {
    await this.send({ command: "message.inject", text, images });
  }

  /** Stops the turn, and so a run that is no session. */
  async interrupt(reason?: string): Promise<void> {
    await this.send({ command: "interrupt", reason });
  }

  /** Ends the run now. */
  async halt(reason?: string): Promise<void> {
    await this.send({ command: "halt", reason });
  }

  /** Ends a session after its queued turns. */
  async finish(): Promise<void> {
    await this.send({ command: "finish" });
  }

  async #urgently<T>(wait: () => Promise<T>): Promise<T> {
    this.#waiting++;
    this.#backlog.wake();
    try {
      return await wait();
    } finally {
      this.#waiting--;
    }
  }

  async #concluded(): Promise<Result> {
    const verdict = await this.#verdict;
    if (verdict instanceof MetaharnessError) throw verdict;
    return verdict;
  }

  async #exchange(command: Command): Promise<Landing | null> {
    let outcome: Outcome | null = null;
    if (!this.#over) {
      const id = `ts-${++this.#commands}`;
      // The id comes early, so that a line which is too long is still answered, and no command replaces it.
      const envelope = { format: commandFormat, id };
      this.#program.write(JSON.stringify({ ...envelope, ...command, ...envelope }));
      outcome = await new Promise<Outcome | null>((settle) => this.#outcomes.set(id, settle));
      this.#outcomes.delete(id);
    }
    if (!outcome) {
      await this.#concluded();
      throw new Refused("the run is over", "TOO_LATE");
    }
    if (outcome.refused) throw new Refused(outcome.refused.reason, outcome.refused.code);
    return outcome.applies_at ?? null;
  }

  async #read(ending: Ending): Promise<Result | MetaharnessError> {
    let failure: MetaharnessError | undefined;
    try {
      await this.#readEvents(ending);
    } catch (error) {
      failure = new MetaharnessError(
        `the run was ended, since its events can't be read: ${error}; check METAHARNESS_BIN`,
      );
      this.#program.terminate();
    }
    this.#over = true;
    this.#callbacks.withdrawAll();
    const exit = await this.#program.exit;
    this.#backlog.end();
    for (const settle of this.#outcomes.values()) settle(null);
    return exit instanceof MetaharnessError ? exit : (failure ?? ending.conclude(exit));
  }

  async #readEvents(ending: Ending): Promise<void> {
    for await (const line of this.#program.lines()) {
      const event: Event = JSON.parse(line);
      if (event.format !== eventFormat) throw new Error(`the format is ${event.format}, and not ${eventFormat}`);
      if (event.event === "command.result") this.#outcomes.get(event.id)?.(event.outcome);
      ending.notice(event);
      this.#callbacks.notice(event);
      this.#backlog.put(event, line.length);
      await this.#backlog.room(() => this.#waiting > 0);
    }
  }
}
