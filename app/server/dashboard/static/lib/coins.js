// Spells a coin as its ticker with a short address, by the labels that answers bring along.

const labels = new Map();
const bearers = new Map(); // each label's address, or null once two coins have borne it
const ADDRESS = /\b(0x[0-9a-f]{40}(?:@[a-z][a-z0-9-]*)?|[1-9A-Za-z]{32,44})\b/;

/** It rises whenever a label changes, so that what has been drawn can be drawn again. */
export let labelsVersion = 0;

export function keepLabels(given = {}) {
  for (const [address, label] of Object.entries(given)) {
    if (labels.get(address) === label) continue;
    labelsVersion += 1;
    labels.set(address, label);
    bearers.set(label, bearers.has(label) && bearers.get(label) !== address ? null : address);
  }
}

// A coin can be made to look like another, and then both keep their whole addresses.
const isLabelled = (address) => bearers.get(labels.get(address)) === address;

/** Cuts a text into pieces, and has `spell(label, address)` make those that are coins. */
export const withCoins = (text, spell) =>
  text.split(ADDRESS).map((piece) => (isLabelled(piece) ? spell(labels.get(piece), piece) : piece));

export const labelled = (text) => withCoins(text, (label) => label).join("");
