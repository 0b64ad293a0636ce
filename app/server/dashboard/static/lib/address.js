// Holds what the reader has chosen in the page's address, so that a reload or a link keeps it.

const choices = new URLSearchParams(location.hash.slice(1));
const listeners = [];

export const chosen = (name) => choices.get(name);
export const onChoice = (listener) => listeners.push(listener);

/** An empty value takes a choice back. */
export function choose(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) choices.set(name, value);
    else choices.delete(name);
  }
  history.replaceState(null, "", choices.size ? `#${choices}` : location.pathname);
  for (const listener of listeners) listener();
}

/** Takes every list back to its first page, as when all of them get other rows. */
export const firstPages = () =>
  Object.fromEntries(
    [...choices.keys()].filter((name) => /\.(page|through)$/.test(name)).map((name) => [name]),
  );

// Starting afresh leaves nothing of one desk on the page of another.
addEventListener("hashchange", () => location.reload());
