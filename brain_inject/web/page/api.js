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
  const { token, name, id } = await call("enter");
  localStorage.token = token;
  sessionStorage.agent = id;
  return name;
}

/**
 * Give a function that asks for news, and calls `draw` if there is any. Only the first request,
 * and one that a person makes with `start`, may start a stopped daemon.
 */
export function watching(name, draw) {
  let known = null, isFirst = true, previous;
  const poll = async (start) => {
    const news = await call(name, { known, start });
    if (!news) return;
    known = news.version;
    // Not awaited, since a call of `latestOnly` may never return. If it fails, the news comes again.
    Promise.resolve(draw(news)).catch((error) => {
      known = null;
      throw error;
    });
  };
  return (start = false) => {
    [start, isFirst] = [start || isFirst, false];
    return (previous = Promise.allSettled([previous]).then(() => poll(start)));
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
