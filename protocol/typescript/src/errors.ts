import type { RefusalCode } from "./types.js";

/** The program could not be started, or it ended with no verdict. */
export class MetaharnessError extends Error {
  override name = "MetaharnessError";
  /** What to do about it, if the message says. */
  readonly fix: string | null;

  constructor(message: string) {
    super(message);
    const semicolon = message.lastIndexOf("; ");
    this.fix = semicolon < 0 ? null : message.slice(semicolon + 2);
  }
}

/** metaharness refused a run or a command. */
export class Refused extends MetaharnessError {
  override name = "Refused";
  /** Why a command was refused. It is null for a run. */
  readonly code: RefusalCode | null;

  constructor(message: string, code: RefusalCode | null = null) {
    super(message);
    this.code = code;
  }
}
