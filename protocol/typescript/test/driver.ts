// Plays a scenario of the behaviour tests in internal/dev/clients, which say what it means, and prints what it saw.
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { Event, Options, Tool } from "metaharness";
import { abstain, allow, type Decide, type Decision, deny, MetaharnessError, Refused, Run, replace } from "metaharness";

type Action = ["leave" | "abort" | "send" | "steer" | "inject" | "interrupt" | "halt" | "finish", string];

interface Scenario {
  kind: string;
  options: Record<string, unknown>;
  decides: boolean;
  quiet: boolean;
  tools: { name: keyof typeof functions; description: string; input_schema: object }[];
  steps: { on: string; do: Action[] }[];
}

const scenario: Scenario = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));

const note = (note: string, fields: object) => console.log(JSON.stringify({ note, ...fields }));

function noteError(error: unknown): void {
  if (error instanceof Refused) note("refused", { message: error.message, fix: error.fix, code: error.code });
  else if (error instanceof MetaharnessError) note("error", { message: error.message, fix: error.fix });
  else throw error;
}

const aborter = new AbortController();

const hang = () => new Promise<never>(() => {});

const functions = {
  add: ({ a, b }: { a: number; b: number }) => ({ sum: a + b }),
  echo: async ({ text }: { text: string }) => `echo: ${text}`,
  fail: () => Promise.reject(new Error("the order is lost")),
  hang,
};

const decide: Decide = (call) => {
  const words = JSON.stringify(call.input);
  if (words.includes("hangs")) return hang();
  if (words.includes("throws")) throw new Error("a secret of the embedder's");
  if (words.includes("junk")) return true as unknown as Decision;
  if (words.includes("denied")) return deny("Not today.");
  if (words.includes("replaced")) {
    return replace(call.operations.includes("shell") ? { command: "touch instead" } : { text: "new" });
  }
  return words.includes("abstains") ? abstain() : allow();
};

function options(): Options {
  const camel = (name: string) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const flags = Object.fromEntries(Object.entries(scenario.options).map(([name, value]) => [camel(name), value]));
  const tools = scenario.tools.map(
    ({ name, description, input_schema }): Tool => ({
      name,
      description,
      inputSchema: input_schema,
      run: functions[name],
    }),
  );
  return { ...flags, tools, decide: scenario.decides ? decide : undefined, signal: aborter.signal };
}

async function stepsAfter(event: Event): Promise<Action[]> {
  if (!scenario.quiet) {
    console.log(JSON.stringify(event));
  } else if (event.seq % 1000 === 1) {
    await setTimeout(20); // so that a client which reads ahead without limit shows
    gc?.();
    const { rss, heapUsed, external } = process.memoryUsage();
    note("memory", { resident: rss, held: heapUsed + external });
  }
  return scenario.steps[0]?.on === event.event ? (scenario.steps.shift()?.do ?? []) : [];
}

async function follow(run: Run): Promise<void> {
  for await (const event of run) {
    for (const [action, words] of await stepsAfter(event)) {
      if (action === "leave") {
        await text(process.stdin);
        return;
      }
      if (action === "abort") {
        aborter.abort();
        while (!existsSync(words)) await setTimeout(10);
        continue;
      }
      const done = action === "send" ? run.send(JSON.parse(words)) : run[action](words);
      await done.then((landed) => note(action, { landed }), noteError);
    }
  }
}

try {
  await using run = new Run(scenario.kind, options());
  await follow(run);
  const { exitCode, answer, record, patch, recordedEvents } = await run.result();
  let recorded = 0;
  for await (const _ of record ? recordedEvents() : []) recorded++;
  note("result", { exit_code: exitCode, answer, record, patch, recorded });
} catch (error) {
  noteError(error);
}
