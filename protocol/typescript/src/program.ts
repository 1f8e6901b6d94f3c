import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { binaryPath } from "./binary.js";
import { MetaharnessError } from "./errors.js";
import { linesOf } from "./lines.js";
import { commandLine, type Options } from "./options.js";

const stderrKept = 1 << 16;

// How long the program gets to seal its record and clean up. If it is killed, its keeper still ends the rest.
const patienceMS = 60_000;

/** How the program ended. */
export interface Exit {
  code: number | null;
  signal: string | null;
  stderr: string;
}

/** The program. Node connects it by sockets, which an admitted shell can't open through /proc as it could a pipe. */
export class Program {
  /** Never rejects. An error says that the program did not start. */
  readonly exit: Promise<Exit | MetaharnessError>;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(kind: string, options: Options) {
    const path = binaryPath();
    const child = start(path, kind, options);
    let stderr = "";
    this.#child = child;
    this.exit = new Promise((resolve) => {
      child.on("error", (error) => {
        resolve(new MetaharnessError(`${path} could not be started: ${error.message}; check METAHARNESS_BIN`));
      });
      child.on("close", (code, signal) => resolve({ code, signal, stderr: stderr.trim() }));
    });
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      stderr = (stderr + chunk).slice(-stderrKept);
    });
    child.stdin.on("error", () => {}); // it has ended, and exit says how
  }

  write(line: string): void {
    this.#child.stdin.write(`${line}\n`);
  }

  /** Leaving the loop early hangs up, which ends the run. */
  lines(): AsyncGenerator<string> {
    return linesOf(this.#child.stdout);
  }

  terminate(): void {
    if (this.#child.pid === undefined || !this.#child.kill("SIGTERM")) return;
    const impatient = setTimeout(() => this.#child.kill("SIGKILL"), patienceMS);
    void this.exit.then(() => clearTimeout(impatient));
  }
}

function start(path: string, kind: string, options: Options): ChildProcessWithoutNullStreams {
  const stdio: ("pipe" | number)[] = ["pipe", "pipe", "pipe"];
  // A file with no name leaves nothing behind, however the embedder ends.
  const save = (content: string) => {
    const name = join(tmpdir(), `metaharness-${process.pid}-${Math.random().toString(36).slice(2)}`);
    writeFileSync(name, content, { flag: "wx", mode: 0o600 });
    stdio.push(openSync(name, "r"));
    unlinkSync(name);
    return `/dev/fd/${stdio.length - 1}`;
  };
  try {
    const args = commandLine(kind, options, save);
    // In a session of its own, a terminal's Ctrl-C is the embedder's to act on.
    return spawn(path, args, { env: options.environ, stdio, detached: true }) as ChildProcessWithoutNullStreams;
  } finally {
    for (const file of stdio) if (typeof file === "number") closeSync(file);
  }
}
