// What has been typed and not saved. It outlives a reload, and lasts until the tab closes.

/** The drafts of one form, by the address of their note. */
function draftsOf(form) {
  const key = (address) => `draft ${sessionStorage.agent} ${form} ${address}`;
  return {
    get: (address) => JSON.parse(sessionStorage.getItem(key(address))),
    set: (address, draft) => sessionStorage.setItem(key(address), JSON.stringify(draft)),
    delete: (address) => sessionStorage.removeItem(key(address)),
    addresses: () => Object.keys(sessionStorage).filter((each) => each.startsWith(key(""))).map((each) => each.slice(key("").length)),
  };
}

export const textDrafts = draftsOf("text");
export const triggerDrafts = draftsOf("triggers");
export const drafted = () => new Set([...textDrafts.addresses(), ...triggerDrafts.addresses()]);

addEventListener("beforeunload", (event) => {
  if (drafted().size) event.preventDefault();
});
