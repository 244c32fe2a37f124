// The way to the server.

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function call(name, argument = null) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${localStorage.token ?? ""}` },
    body: JSON.stringify(argument),
    referrerPolicy: "same-origin", // under the page's own policy, the Origin would be "null"
  }).catch(() => {
    throw new Refusal("`brain-inject ui` has stopped. Run it again, and open the new address.", 0);
  });
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response.json();
}

/** Take the key out of the address bar, and trade it for the token. Give the agent's name. */
export async function enter() {
  const given = location.hash.match(/^#key=([\w-]+)$/)?.[1];
  if (given) {
    localStorage.token = given;
    history.replaceState(null, "", location.pathname);
  }
  const { token, name } = await call("enter");
  localStorage.token = token;
  return name;
}

/** Give a function that calls `draw` only when an operation's answer has changed. */
export function watching(name, draw) {
  let last;
  return async () => {
    const answer = await call(name);
    if (JSON.stringify(answer) === last) return;
    last = JSON.stringify(answer);
    draw(answer);
  };
}

/** Give a `call` that never returns if a later one has been made, so answers cannot cross. */
export function latestOnly() {
  let newest;
  return async (name, argument) => {
    const mine = (newest = name ? call(name, argument) : Promise.resolve());
    await Promise.allSettled([mine]);
    return mine === newest ? mine : new Promise(() => {});
  };
}
