import { MetaharnessError, Refused } from "./errors.js";
import type { Command, Decision, Event, Invocation, ToolRequestedEvent } from "./types.js";

/** Answers a held call. The signal aborts when the call is no longer held. */
export type Decide = (call: ToolRequestedEvent, signal: AbortSignal) => Decision | Promise<Decision>;

/** Lets a call run as it is. */
export const allow = (): Decision => ({ decision: "allow" });

/** Refuses a call. The model reads the reason. */
export const deny = (reason: string): Decision => ({ decision: "deny", reason });

/** Runs the same tool with another input, which is judged anew. */
export const replace = (input: object): Decision => ({ decision: "replace", input });

/** Leaves a call to the frame. */
export const abstain = (): Decision => ({ decision: "abstain" });

/** A tool of your own. Its calls are decided and recorded like any other. */
export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema of the type object. A call that does not fit it is denied. */
  inputSchema: object;
  /**
   * The model reads a string as it is, any other value as JSON, and an exception as a failure.
   * The signal aborts when nobody waits for the answer any more.
   */
  // biome-ignore lint/suspicious/noExplicitAny: the schema gives the type, which a tool may state on its parameter
  run(input: Record<string, any>, signal: AbortSignal): unknown;
}

/** Answers the events that wait for the embedder. */
export class Callbacks {
  readonly #decide: Decide | undefined;
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #send: (command: Command) => Promise<unknown>;
  readonly #running = new Map<string, AbortController>(); // by call

  constructor(decide: Decide | undefined, tools: readonly Tool[], send: (command: Command) => Promise<unknown>) {
    this.#decide = decide;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#send = send;
  }

  notice(event: Event): void {
    if (event.event === "tool.requested" && event.decision_required && this.#decide) {
      void this.#answerHeld(this.#decide, event, this.#start(event.call_id));
    } else if (event.event === "tool.decided" || event.event === "tool.result") {
      this.#withdraw(event.call_id);
    }
    if (event.event === "tool.decided" && event.invoke) {
      void this.#runTool(event.call_id, event.invoke, this.#start(event.call_id));
    }
  }

  withdrawAll(): void {
    for (const callID of this.#running.keys()) this.#withdraw(callID);
  }

  #start(callID: string): AbortSignal {
    const controller = new AbortController();
    this.#running.set(callID, controller);
    return controller.signal;
  }

  #withdraw(callID: string): void {
    this.#running.get(callID)?.abort();
    this.#running.delete(callID);
  }

  async #answerHeld(decide: Decide, call: ToolRequestedEvent, signal: AbortSignal): Promise<void> {
    const { call_id } = call;
    const answer = (decision: Decision) => this.#deliver({ command: "tool.decide", call_id, decision }, signal);
    try {
      await answer(await decide(call, signal));
    } catch (error) {
      if (signal.aborted) return;
      const detail = error instanceof Error ? error.stack : describe(error);
      process.emitWarning(`decide failed on the call ${call_id}, which is denied`, { type: "Metaharness", detail });
      await answer(deny("The program that decides calls failed on this one, so it was not run.")).catch(leftToDeadline);
    }
  }

  async #runTool(call_id: string, invocation: Invocation, signal: AbortSignal): Promise<void> {
    const answer = (text: string, is_error: boolean) =>
      this.#deliver({ command: "tool.answer", call_id, text: wellFormed(text), is_error }, signal);
    try {
      const tool = this.#tools.get(invocation.tool);
      if (!tool) throw new Error(`there is no tool ${invocation.tool}`);
      const value = await tool.run(invocation.input as Record<string, unknown>, signal);
      await answer(typeof value === "string" ? value : JSON.stringify(value ?? null), false);
    } catch (error) {
      await answer(describe(error), true).catch(leftToDeadline);
    }
  }

  /** Throws only if the call still waits. After any other refusal, the events say what became of it. */
  async #deliver(answer: Command, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    try {
      await this.#send(answer);
    } catch (error) {
      const stillWaits =
        !(error instanceof MetaharnessError) || (error instanceof Refused && error.code === "MALFORMED");
      if (stillWaits) throw error;
    }
  }
}

function leftToDeadline(): void {}

/** Anything can be thrown, even what has no text. */
function describe(error: unknown): string {
  try {
    return String(error);
  } catch {
    return "an error that can't be shown";
  }
}

/** A string that was cut inside a character would be refused. */
function wellFormed(text: string): string {
  return Buffer.from(text).toString();
}
