// The TypeScript client on the work of sdk.mjs: the stock agent, with one callback.
import { readFileSync } from "node:fs";
import { allow, Run } from "metaharness";

const [vendorBin, prompt, modelEndpoint] = process.argv.slice(2);
let hooks = 0;
const decide = async () => {
  hooks++;
  return allow();
};
const options = { stock: true, hermetic: true, cwd: ".", credentials: "none", vendorBin, modelEndpoint, prompt, decide };
const run = new Run("claude", options);
for await (const _ of run);
const { answer } = await run.result();
const peak = 1024 * readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1];
console.log(JSON.stringify({ answer, hooks, peak }));
