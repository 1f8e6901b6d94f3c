import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join } from "node:path";
import { MetaharnessError } from "./errors.js";

/** The program: $METAHARNESS_BIN, else that of this platform's package, else the one on PATH. */
export function binaryPath(): string {
  const platformPackage = `metaharness-${process.platform}-${process.arch}`;
  const found = process.env.METAHARNESS_BIN || inPackage(platformPackage) || onPath();
  if (!found) {
    throw new MetaharnessError(
      `the metaharness program was not found; install ${platformPackage}, put it on PATH, or name it in METAHARNESS_BIN`,
    );
  }
  return found;
}

function inPackage(name: string): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/metaharness`);
  } catch {
    return undefined;
  }
}

function onPath(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, "metaharness")).find(isProgram);
}

/** This package's launcher has the same name, and would start itself for ever. */
function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    const isLauncher = file.endsWith("node_modules/.bin/metaharness") || realpathSync(file).endsWith(".js");
    return statSync(file).isFile() && !isLauncher;
  } catch {
    return false;
  }
}
