#!/usr/bin/env node
// The package's `metaharness` command, which stands in for the program.
import { spawn } from "node:child_process";
import { fstatSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { binaryPath } from "./binary.js";

function fail(error: unknown): never {
  console.error(`metaharness: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}

/** Node hands a child only the descriptors that it is told to, and an argument may name one, as in /dev/fd/3. */
function descriptorsFor(words: string[]): (number | "ignore")[] {
  const named = words.map((word) => Number(/(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(word)?.[1]));
  const kept = [0, 1, 2, ...named.filter(isOpen)];
  return Array.from({ length: Math.max(...kept) + 1 }, (_, number) => (kept.includes(number) ? number : "ignore"));
}

function isOpen(descriptor: number): boolean {
  try {
    fstatSync(descriptor);
    return true;
  } catch {
    return false;
  }
}

try {
  const words = process.argv.slice(2);
  const descriptors = descriptorsFor(words);
  // The program ends when this last socket closes, as it does if this script is killed.
  const env = { ...process.env, METAHARNESS_LIFELINE: String(descriptors.length) };
  const program = spawn(binaryPath(), words, { stdio: [...descriptors, "pipe"], env });
  program.on("error", fail);
  program.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
  process.on("SIGTERM", () => program.kill("SIGTERM"));
  process.on("SIGHUP", () => program.kill("SIGHUP"));
  // A terminal sends its Ctrl-C to the program too, which would take a second one for a halt.
  const atTerminal = [0, 1, 2].some(isatty);
  process.on("SIGINT", () => atTerminal || program.kill("SIGINT"));
} catch (error) {
  fail(error);
}
