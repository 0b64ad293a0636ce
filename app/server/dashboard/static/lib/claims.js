// Spells what a post claims and how it stands, in the same words wherever it is shown.

import { badge } from "./dom.js";
import { number } from "./words.js";

const STATUSES = {
  true: ["true", "gain"],
  false: ["false", "loss"],
  checking: ["being checked", "accent"],
  awaiting_chain: ["waits for the chain", "accent"],
  unchecked: ["cannot be checked", "quiet"],
  past: ["no verdict by then", "quiet"],
  no_claim: ["made no claim", "quiet"],
};
// The server tells these apart by the present, so they do not hold for the past.
const UNJUDGED = ["checking", "awaiting_chain", "unchecked"];

export const statusAt = (at, status) => (at && UNJUDGED.includes(status) ? "past" : status);

export function statusBadge(status, prefix = "") {
  const [words, tone] = STATUSES[status] ?? [];
  return words && badge(prefix + words, tone);
}

/** Gives the words that follow the author's name. They always say whose trade is meant. */
export function claimed({ agent, about, claim, quantity, symbol, disputed_agent: disputed }) {
  if (claim === "none") return "posted";
  if (claim === "call") return `calls ${symbol}`;
  if (claim === "callout") return disputed ? `calls out ${disputed}` : "calls out a post";
  const whose = about && about !== agent ? about : "it";
  return `says ${whose} ${claim} ${quantity ? `${number(quantity)} ` : ""}${symbol}`;
}
