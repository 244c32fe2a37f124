// The brain-inject mod for Letta Code. `brain-inject install letta` puts it in place.
//
// It hands each turn and each tool call to the hook that every other harness runs, and adds what
// comes back to the user's message or the tool's result. Which turn is due and what surfaces is
// decided there, from the bank's settings.
//
// A mod runs inside Letta Code's own process: it has no time limit, what it prints lands in the
// answer, and a rejection or an `error` event that nobody handles ends the program.

import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";

/** Filled in by the installer. */
const INSTALLED: Installation | null = null;

const DEADLINE_S = 1.5;
const TOOL_RETURN_CHARS = 2000;
const TOOL_OUTPUT_CHARS = 30_000;
const SHELL_TOOL = /^(bash|shell|(run_?)?shell_?command|exec_command)$/i;
const MAX_SENDERS = 32;
const BLOCK_START = "<recalled-memory>";

interface Installation {
  /** The hook's command line for each moment. */
  commands: Record<Moment, Command>;
  /** The file that binds Letta agents to banks. */
  registry: string;
  /** With a bank's id appended, the file that holds the daemon's pid while the bank has no hold. */
  noHolds: string;
}

/** The bank that a Letta agent reads, and the agent whose binding allows it. */
interface Binding {
  bankId: string;
  agentId: string;
}

type Command = [string, ...string[]];
type Moment = "start" | "prompt" | "command" | "tools" | "subagent" | "end";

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
  tool_return?: string | Part[];
}

interface Scope {
  agentId: string | null;
  conversationId: string | null;
}

interface Turn extends Scope {
  input: Message[];
}

interface ToolCall extends Scope {
  toolCallId: string | null;
  toolName: string;
  args: unknown;
}

interface ToolResult {
  status: "success" | "error";
  output: string;
}

interface ToolEnd extends ToolCall, ToolResult {
  /** What an earlier mod has replaced the result with. */
  result?: ToolResult;
}

interface PermissionCheck extends ToolCall {
  phase: "approval" | "execution";
}

interface Context {
  cwd?: string;
  conversation: { getHistory(): Promise<Message[]> };
}

interface Letta {
  events: {
    on(name: "turn_start", handler: (turn: Turn, context: Context) => unknown): unknown;
    on(name: "tool_end", handler: (call: ToolEnd, context: Context) => unknown): unknown;
    on(name: "tool_start", handler: (call: ToolCall) => unknown): unknown;
    on(
      name: "conversation_open" | "conversation_close" | "compact_end",
      handler: (scope: Scope) => unknown,
    ): unknown;
  };
  permissions: {
    register(overlay: {
      id: string;
      description: string;
      check(call: PermissionCheck): unknown;
    }): unknown;
  };
  capabilities?: { permissions?: boolean; ui?: { panels?: boolean } };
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
      const binding = await bindingOf(scope.agentId, installed.registry);
      if (!binding) return undefined;
      if (moment === "command" && (await namesLiveProcess(installed.noHolds + binding.bankId))) {
        return undefined;
      }
      const payload = JSON.stringify({ moment, ...senderOf(scope, binding), ...details });
      return runHook(installed.commands[moment], payload, deadline);
    };
    return by(deadline, asking()).catch(fail).catch(report);
  };

  /** Tell the person what an answer has for them, and give what it has for the model. */
  const blockOf = (answer: Answer | undefined): string | undefined => {
    if (answer?.systemMessage) answer.systemMessage.split("\n").forEach(tell);
    return answer?.context;
  };

  const recall = async (turn: Turn, context: Context) => {
    const deadline = Date.now() + allowance();
    const prompts = turn.input.filter((item) => item.role === "user");
    const last = prompts.at(-1);
    if (!last) return undefined; // approvals go on with a turn that has been counted
    const input = prompts.map(slim);
    const moment = isSubagent() ? "subagent" : "prompt";
    let answer = await ask(moment, turn, { input }, deadline);
    if (answer?.due) {
      // The history may come from a server. If that is slow, the prompt alone is the cue.
      const halfway = (Date.now() + deadline) / 2;
      const history = (await by(halfway, historyOf(context)).catch(report)) ?? [];
      answer = await ask(moment, turn, { input, history }, deadline);
    }
    const block = blockOf(answer);
    if (!block) return undefined;
    // Letta drops items with the role `system`.
    const added = { ...last, content: [{ type: "text", text: reminder(block) }, ...partsOf(last)] };
    return { input: turn.input.map((item) => (item === last ? added : item)) };
  };

  /** By id, the reasons for the calls that we have stopped. `tool_end` still comes for them. */
  const held = new Map<string | null, string>();

  // The approval phase may come several times for one call, which would use the hold up unseen.
  const hold = async (call: PermissionCheck) => {
    if (call.phase !== "execution" || !SHELL_TOOL.test(call.toolName)) return undefined;
    const details = { call: { tool: call.toolName, args: call.args } };
    const reason = blockOf(await ask("command", call, details));
    if (!reason) return undefined;
    held.set(call.toolCallId, reason);
    return { decision: "deny", reason };
  };

  // A mod has no other way to reach the model inside a turn than through a tool's result.
  const recallAfterTool = async (call: ToolEnd, { cwd }: Context) => {
    const { toolCallId: id, toolName: tool, args } = call;
    const { status, output } = call.result ?? call;
    const sent = { id, tool, args, status, output: withoutMiddle(output) };
    const reason = held.get(id);
    held.delete(id);
    if (reason && !call.result) return undefined; // no other mod has replaced the reason
    const block = reason ?? blockOf(await ask("tools", call, { call: sent, cwd }));
    if (!block) return undefined;
    const result = { status, output: `${output}\n\n${reminder(block)}` };
    if (call.result) call.result = result; // once there is one, what we return is ignored
    return { result };
  };

  // `tool_end` never comes for `Bash`, whose result is not a string, so the installer has put a
  // hook in Letta Code's settings. It inherits this variable, which tells it whose call it has.
  let senders: [string | null, unknown][] = [];
  const nameSender = async (call: ToolCall) => {
    const binding = call.toolName === "Bash" && (await bindingOf(call.agentId, installed.registry));
    if (!binding) return;
    senders = [...senders.slice(1 - MAX_SENDERS), [call.toolCallId, senderOf(call, binding)]];
    process.env.BRAIN_INJECT_SENDERS = JSON.stringify(Object.fromEntries(senders));
  };
  letta.events.on("tool_start", (call) => nameSender(call).catch(report));

  // The first handler to give a result wins. Ours subscribes after all mods have loaded, so that
  // it never overrules one that takes secrets out of a result.
  let listening = false;
  letta.events.on("tool_start", () => {
    if (listening) return;
    listening = true;
    letta.events.on("tool_end", (call, context) => recallAfterTool(call, context).catch(report));
  });
  letta.events.on("turn_start", (turn, context) => recall(turn, context).catch(report));
  // Not awaited: the daemon starts while the user types.
  letta.events.on("conversation_open", (scope) => void ask("start", scope));
  letta.events.on("compact_end", (scope) => ask("start", scope, { compacted: true }));
  letta.events.on("conversation_close", (scope) => ask("end", scope));
  if (letta.capabilities?.permissions) {
    letta.permissions.register({
      id: "brain-inject",
      description: "Stop a command once, to show a note that is marked `hold`.",
      check: (call) => hold(call).catch(report), // Letta Code takes a rejection for a denial
    });
  }
}

/** Say to the daemon whose event this is. */
function senderOf({ agentId, conversationId }: Scope, binding: Binding) {
  return {
    agent_id: binding.agentId,
    session_id: `${agentId}/${conversationId}`,
    subagent: isSubagent() ? agentId : undefined,
    pid: process.pid,
  };
}

function isSubagent(): boolean {
  return process.env.LETTA_CODE_AGENT_ROLE === "subagent";
}

/**
 * Spares an agent without a bank all further work. The daemon checks the binding again.
 * A subagent that was made for its task reads its parent's bank. An existing agent never does.
 */
async function bindingOf(own: string | null, registry: string): Promise<Binding | undefined> {
  const madeForTask = isSubagent() && process.argv.includes("--new-agent");
  const agentId = madeForTask ? process.env.LETTA_PARENT_AGENT_ID : own;
  if (!agentId) return undefined;
  const { agents }: { agents: { id: string; letta?: string[] }[] } = JSON.parse(
    await readFile(registry, "utf8"),
  );
  const bank = agents.find((agent) => agent.letta?.includes(agentId));
  return bank && { bankId: bank.id, agentId };
}

async function namesLiveProcess(file: string): Promise<boolean> {
  try {
    const pid = Number(await readFile(file, "utf8"));
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Wrap a block as Letta Code wraps what it adds to a message itself. */
function reminder(block: string): string {
  return `<system-reminder>\n${block}\n</system-reminder>`;
}

function withoutMiddle(text: string): string {
  const half = TOOL_OUTPUT_CHARS / 2;
  return text.length > 2 * half ? `${text.slice(0, half)}\n\n${text.slice(-half)}` : text;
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
    tool_return: startAndBlock(textOf(tool_return)),
    content: partsOf(message).filter((part) => typeof part.text === "string"),
  };
}

/** Keep the start of a tool's result, and our block if it ends in one. */
function startAndBlock(result: string): string {
  const block = result.lastIndexOf(BLOCK_START);
  const start = result.slice(0, TOOL_RETURN_CHARS);
  return block < 0 ? start : start.slice(0, block) + result.slice(block);
}

function textOf(content: Message["content"]): string {
  if (Array.isArray(content)) return content.map((part) => part.text).join("\n");
  return typeof content === "string" ? content : "";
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
