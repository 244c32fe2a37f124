// Plays Letta Code's part for one turn: node letta_host.mjs MOD AGENT HISTORY INPUT [terminal]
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
  capabilities: { ui: { panels: Boolean(terminal) } },
  ui: { notify: (line) => seen.shown.push(line) },
  diagnostics: { report: ({ message }) => seen.diagnostics.push(message) },
});
const scope = { agentId, conversationId: "default" };
await handlers.conversation_open?.(scope);
const turn = { ...scope, input: JSON.parse(input) };
const result = await handlers.turn_start?.(turn, { conversation: { getHistory } });
await handlers.conversation_close?.(scope);
console.log(JSON.stringify({ ...seen, input: result?.input ?? null }));
