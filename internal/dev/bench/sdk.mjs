// The Agent SDK as an embedder would use it to decide the stock agent's calls: one hook callback.
import { readFileSync } from "node:fs";
import { query } from "@anthropic-ai/claude-agent-sdk";

const [vendor, prompt] = process.argv.slice(2);
let hooks = 0;
let answer;
const allow = async () => {
  hooks++;
  return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } };
};
const options = {
  pathToClaudeCodeExecutable: vendor,
  systemPrompt: { type: "preset", preset: "claude_code" },
  settingSources: ["user", "project", "local"],
  hooks: { PreToolUse: [{ hooks: [allow] }] },
};
for await (const message of query({ prompt, options })) {
  if (message.type === "result") answer = message.result;
}
const peak = 1024 * readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s*(\d+)/)[1];
console.log(JSON.stringify({ answer, hooks, peak }));
