import { createReadStream, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { MetaharnessError, Refused } from "./errors.js";
import { linesOf } from "./lines.js";
import type { Exit } from "./program.js";
import type { Event, SessionEndedEvent, StreamClosedEvent } from "./types.js";

const exitRefused = 2;
const complaintStart = "\nmetaharness: ";

/** How a run ended. */
export interface Result {
  /** The verdict, as `metaharness run --help` lists them. 0: the controls held and the agent finished. */
  exitCode: number;
  answer: string | null;
  /** The answer under outputSchema, or null. */
  structured: unknown;
  /** The record's folder. It is null if no agent started and retainDir was not given. */
  record: string | null;
  /** The file of the changes to the workspace, if there are any. */
  patch: string | null;
  /** The cause, the floor and a task's grade. */
  closed: StreamClosedEvent;
  /** The totals, unless the vendor left none. */
  ended: SessionEndedEvent | null;
  stderr: string;
  /** Reads the run's events again, from its record. */
  recordedEvents(): AsyncGenerator<Event>;
}

/** Keeps the few events that a result is made of. */
export class Ending {
  #record: string | null;
  #ended: SessionEndedEvent | null = null;
  #closed: StreamClosedEvent | null = null;

  constructor(retainDir: string | undefined) {
    this.#record = retainDir ? resolve(retainDir) : null;
  }

  notice(event: Event): void {
    if (event.event === "session.started" && event.transcript) this.#record = dirname(event.transcript.path);
    else if (event.event === "session.ended") this.#ended = event;
    else if (event.event === "stream.closed") this.#closed = event;
  }

  conclude(exit: Exit): Result | MetaharnessError {
    const closed = this.#closed;
    const record = this.#record;
    if (!closed) return withoutVerdict(exit);
    if (closed.exit_code === exitRefused) return new Refused(closed.detail ?? exit.stderr);
    return {
      exitCode: closed.exit_code,
      answer: this.#ended?.final_answer?.text ?? null,
      structured: this.#ended?.final_answer?.structured ?? null,
      record,
      patch: record && patchIn(record),
      closed,
      ended: this.#ended,
      stderr: exit.stderr,
      recordedEvents: () => eventsIn(record),
    };
  }
}

function withoutVerdict({ code, signal, stderr }: Exit): MetaharnessError {
  const [, ...complaints] = `\n${stderr}`.split(complaintStart);
  const complaint = complaints.at(-1);
  if (code === exitRefused && complaint) return new Refused(complaint);
  const how = signal ? `was killed by ${signal}` : `exited with ${code}`;
  return new MetaharnessError(`metaharness ${how} and left no verdict${stderr && `: ${stderr}`}`);
}

function patchIn(record: string): string | null {
  const patch = join(record, "changes.patch");
  try {
    return statSync(patch).size > 0 ? patch : null;
  } catch {
    return null; // a run in place has none
  }
}

async function* eventsIn(record: string | null): AsyncGenerator<Event> {
  if (!record) throw new MetaharnessError("no agent started, so no event named the record; give retainDir");
  for await (const line of linesOf(createReadStream(join(record, "events.jsonl")))) yield JSON.parse(line);
}
