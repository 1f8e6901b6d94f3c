#!/usr/bin/env node
// The package's `metaharness` command, which stands in for the program.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { binaryPath } from "./binary.js";

function fail(error: unknown): never {
  console.error(`metaharness: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}

try {
  const program = spawn(binaryPath(), process.argv.slice(2), { stdio: "inherit" });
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
