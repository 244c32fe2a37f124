// The brain-inject mod for Letta Code. `brain-inject install letta` puts it in place.
//
// It hands each turn to the hook that every other harness runs, and adds what comes back to the
// user's message. Which turn is due and what surfaces is decided there, from the bank's settings.
//
// A mod runs inside Letta Code's own process: it has no time limit, what it prints lands in the
// answer, and a rejection or an `error` event that nobody handles ends the program.

import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";

/** Filled in by the installer. */
const INSTALLED: Installation | null = null;

const DEADLINE_S = 1.5;
const TOOL_RETURN_CHARS = 2000;

interface Installation {
  /** The hook's command line for each moment. */
  commands: Record<Moment, Command>;
  /** The file that binds Letta agents to banks. */
  registry: string;
}

type Command = [string, ...string[]];
type Moment = "start" | "prompt" | "end";

/** What the hook prints. */
interface Answer {
  /** Recall is due on this turn, so the hook wants it again with the history. */
  due?: boolean;
  context?: string;
  /** Lines for the person: what was recalled, and what is wrong. */
  systemMessage?: string;
}

// Letta Code exports no types for mods. These are the parts of its API that this one uses.

interface Part {
  type?: string;
  text?: string;
}

interface Message {
  id?: string;
  role?: string;
  message_type?: string;
  content?: string | Part[];
  tool_call?: unknown;
  tool_return?: unknown;
}

interface Scope {
  agentId: string | null;
  conversationId: string | null;
}

interface Turn extends Scope {
  input: Message[];
}

interface Context {
  conversation: { getHistory(): Promise<Message[]> };
}

interface Letta {
  events: {
    on(name: "turn_start", handler: (turn: Turn, context: Context) => unknown): unknown;
    on(
      name: "conversation_open" | "conversation_close" | "compact_end",
      handler: (scope: Scope) => unknown,
    ): unknown;
  };
  capabilities?: { ui?: { panels?: boolean } };
  ui: { notify(message: string): void };
  diagnostics: { report(diagnostic: { message: string; severity: "warning" }): void };
}

export default function activate(letta: Letta): void {
  const report = (problem: unknown): undefined => {
    try {
      letta.diagnostics.report({ message: String(problem), severity: "warning" });
    } catch {
      // There is nowhere else to say it.
    }
  };
  /** Only the terminal interface can show a line, so a warning is also kept as a diagnostic. */
  const tell = (line: string): void => {
    if (!line.startsWith("recalled ")) report(line);
    if (letta.capabilities?.ui?.panels) letta.ui.notify(line);
  };
  if (!INSTALLED) {
    return report("This file was copied by hand. Run `brain-inject install letta` instead.");
  }
  const installed = INSTALLED;

  let toldOfMissingHook = false;
  const fail = (problem: NodeJS.ErrnoException): undefined => {
    if (toldOfMissingHook || !problem.syscall?.startsWith("spawn")) return report(problem);
    toldOfMissingHook = true;
    tell(`brain-inject is not recalling: ${problem.message}. Run \`brain-inject install letta\`.`);
  };

  /** Run the hook for an agent that has a bank. This settles by the deadline and never rejects. */
  const ask = (moment: Moment, scope: Scope, details = {}, deadline = Date.now() + allowance()) => {
    const asking = async (): Promise<Answer | undefined> => {
      if (!(await isBound(scope.agentId, installed.registry))) return undefined;
      const session = `${scope.agentId}/${scope.conversationId}`;
      const sender = { agent_id: scope.agentId, session_id: session, pid: process.pid };
      const payload = JSON.stringify({ moment, ...sender, ...details });
      return runHook(installed.commands[moment], payload, deadline);
    };
    return by(deadline, asking()).catch(fail).catch(report);
  };

  const recall = async (turn: Turn, context: Context) => {
    const deadline = Date.now() + allowance();
    const prompts = turn.input.filter((item) => item.role === "user");
    const last = prompts.at(-1);
    if (!last) return undefined; // approvals go on with a turn that has been counted
    const input = prompts.map(slim);
    let answer = await ask("prompt", turn, { input }, deadline);
    if (answer?.due) {
      // The history may come from a server. If that is slow, the prompt alone is the cue.
      const halfway = (Date.now() + deadline) / 2;
      const history = (await by(halfway, historyOf(context)).catch(report)) ?? [];
      answer = await ask("prompt", turn, { input, history }, deadline);
    }
    if (answer?.systemMessage) answer.systemMessage.split("\n").forEach(tell);
    if (!answer?.context) return undefined;
    // Letta drops items with the role `system`, and hides a part that is wrapped like this.
    const part = { type: "text", text: `<system-reminder>\n${answer.context}\n</system-reminder>` };
    const added = { ...last, content: [part, ...partsOf(last)] };
    return { input: turn.input.map((item) => (item === last ? added : item)) };
  };

  letta.events.on("turn_start", (turn, context) => recall(turn, context).catch(report));
  // Not awaited: the daemon starts while the user types.
  letta.events.on("conversation_open", (scope) => void ask("start", scope));
  letta.events.on("compact_end", (scope) => ask("start", scope, { compacted: true }));
  letta.events.on("conversation_close", (scope) => ask("end", scope));
}

/** Spares an agent without a bank all further work. The daemon checks the binding again. */
async function isBound(agentId: string | null, registry: string): Promise<boolean> {
  const { agents }: { agents: { letta?: unknown[] }[] } = JSON.parse(
    await readFile(registry, "utf8"),
  );
  return agents.some((agent) => agent.letta?.includes(agentId));
}

function runHook([program, ...words]: Command, payload: string, deadline: number): Promise<Answer> {
  const ms = msUntil(deadline);
  return new Promise<string>((resolve, reject) => {
    const hook = spawn(program, words, {
      cwd: "/",
      env: { ...process.env, BRAIN_INJECT_DEADLINE: String(ms / 1000) },
      stdio: ["pipe", "pipe", "ignore"],
    });
    hook.on("error", reject);
    const overdue = setTimeout(() => hook.kill("SIGKILL"), ms);
    let output = "";
    hook.on("close", () => {
      clearTimeout(overdue);
      resolve(output);
    });
    hook.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    hook.stdout.on("error", reject);
    hook.stdin.on("error", reject).end(payload);
  }).then((output) => JSON.parse(output || "{}"));
}

async function historyOf(context: Context): Promise<Message[]> {
  return (await context.conversation.getHistory()).map(slim);
}

/** Leave out images and the bulk of tools' results. */
function slim(message: Message): Message {
  const { id, message_type, tool_call, tool_return } = message;
  return {
    id,
    message_type,
    tool_call,
    tool_return: typeof tool_return === "string" ? tool_return.slice(0, TOOL_RETURN_CHARS) : "",
    content: partsOf(message).filter((part) => typeof part.text === "string"),
  };
}

function partsOf({ content }: Message): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/** The milliseconds that one event may take. */
function allowance(): number {
  const seconds = Number(process.env.BRAIN_INJECT_DEADLINE);
  // Node warns on stderr of a timer that does not fit 32 bits.
  return Math.min(seconds > 0 ? seconds : DEADLINE_S, 3600) * 1000;
}

function msUntil(deadline: number): number {
  return Math.max(Math.round(deadline - Date.now()), 1);
}

function by<T>(deadline: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, msUntil(deadline), new Error("no answer within the deadline"));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
