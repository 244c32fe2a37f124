// Plays Letta Code's part for one turn: node letta_host.mjs MOD AGENT HISTORY INPUT [terminal]
// An INPUT with a `toolName` is a tool call instead, which is checked and then reported as done.
// Prints one line of JSON. Anything else that is printed, or a crash, is the mod's doing.

const [file, agentId, history, input, terminal] = process.argv.slice(2);
const handlers = {};
const seen = { diagnostics: [], historyCalls: 0, ...(terminal && { shown: [] }) };

const histories = {
  failing: () => Promise.reject(new Error("the server is down")),
  hanging: () => new Promise(() => {}),
};
const getHistory = () => {
  seen.historyCalls += 1;
  return histories[history]?.() ?? JSON.parse(history);
};

(await import(file)).default({
  events: { on: (name, handler) => (handlers[name] = handler) },
  permissions: { register: ({ check }) => (handlers.permission = check) },
  capabilities: { permissions: true, ui: { panels: Boolean(terminal) } },
  ui: { notify: (line) => seen.shown.push(line) },
  diagnostics: { report: ({ message }) => seen.diagnostics.push(message) },
});
const scope = { agentId, conversationId: "default" };
await handlers.conversation_open?.(scope);
const said = JSON.parse(input);
let result;
if (said.toolName) {
  const call = { ...scope, toolCallId: "1", ...said };
  seen.approval = await handlers.permission({ ...call, phase: "approval" });
  await handlers.tool_start(call);
  seen.execution = await handlers.permission({ ...call, phase: "execution" });
  seen.end = await handlers.tool_end({ status: "success", output: "ok", ...call }, { cwd: "/" });
} else {
  result = await handlers.turn_start?.({ ...scope, input: said }, { conversation: { getHistory } });
}
await handlers.conversation_close?.(scope);
console.log(JSON.stringify({ ...seen, input: result?.input ?? null }));
