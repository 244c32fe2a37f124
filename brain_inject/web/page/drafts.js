// What has been typed and not saved. It outlives a reload, and lasts until the tab closes.

const PREFIX = "draft ";

/** The drafts of one form, by the address of their note. */
function draftsOf(form) {
  const key = (address) => `${PREFIX}${sessionStorage.agent} ${form} ${address}`;
  return {
    get: (address) => JSON.parse(sessionStorage.getItem(key(address))),
    set: (address, draft) => sessionStorage.setItem(key(address), JSON.stringify(draft)),
    delete: (address) => sessionStorage.removeItem(key(address)),
  };
}

export const textDrafts = draftsOf("text");
export const triggerDrafts = draftsOf("triggers");

addEventListener("beforeunload", (event) => {
  if (Object.keys(sessionStorage).some((key) => key.startsWith(PREFIX))) event.preventDefault();
});
