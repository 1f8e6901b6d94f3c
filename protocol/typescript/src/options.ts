import type { Decide, Tool } from "./callbacks.js";
import { Refused } from "./errors.js";
import type { Flags } from "./types.js";

/** The flags of `metaharness run` in camel case, and what only a program can give. */
export interface Options extends Flags {
  /** Answers each held call, and implies `decisions: "ask"`. If it throws or hangs, the call is denied. */
  decide?: Decide;
  /** Your own tools. */
  tools?: readonly Tool[];
  /** The environment of metaharness itself, in place of this process's. */
  environ?: Readonly<Record<string, string | undefined>>;
  /** Ends the run, as leaving its loop does. */
  signal?: AbortSignal;
}

/** The command line after the program's name. What could be too long for one is saved, and goes by its path. */
export function commandLine(kind: string, options: Options, save: (content: string) => string): string[] {
  const { decide, tools, prompt, environ: _environ, signal: _signal, ...given } = options;
  const flags: Record<string, unknown> = given;
  if (decide) {
    flags.decisions ??= "ask";
    if (flags.decisions !== "ask" && !options.enforce) {
      throw new Refused(`decide would never be asked, since decisions is ${flags.decisions}; leave one of them out`);
    }
  }
  if (typeof options.hermetic === "boolean") flags.hermetic = options.hermetic ? "on" : "off";
  if (options.offer?.length === 0) flags.offer = ""; // no tools, where leaving the flag out would offer all
  if (prompt) flags.promptFile = save(prompt);
  if (tools?.length) {
    const declared = tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: inputSchema,
    }));
    flags.tools = save(JSON.stringify(declared));
  }
  const words = Object.entries(flags).flatMap(([name, value]) => [value ?? []].flat().map((one) => word(name, one)));
  return ["run", ...words, "--output=jsonl", "--", kind];
}

function word(name: string, value: unknown): string {
  if (!["string", "number", "boolean"].includes(typeof value)) {
    throw new TypeError(
      `the option ${name} can't be of the type ${typeof value}; give text, a number or a list of them`,
    );
  }
  return `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}=${value}`;
}
