/**
 * Run a coding agent under control: start a {@link Run}, iterate over its events, and read its result.
 *
 * This package only starts the `metaharness` program and speaks its wire. Every decision about safety is the program's.
 *
 * @module
 */

export { binaryPath } from "./binary.js";
export { abstain, allow, type Decide, deny, replace, type Tool } from "./callbacks.js";
export { MetaharnessError, Refused } from "./errors.js";
export type { Options } from "./options.js";
export type { Result } from "./result.js";
export { Run } from "./run.js";
export type * from "./types.js";
