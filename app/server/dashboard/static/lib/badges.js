// Gives the badges that stand for a decision, a state or a reputation.

import { badge } from "./dom.js";
import { spaced } from "./words.js";

const STATE_TONES = {
  cooked: "loss",
  burned_out: "loss",
  tilted: "loss",
  tense: "accent",
  regretful: "accent",
  euphoric: "gain",
};
const LABEL_TONES = { Trusted: "gain", Shaky: "accent", "Known dumper": "loss" };

export const stateBadge = (state) => badge(spaced(state), STATE_TONES[state]);
export const reputationBadge = ({ score, label }) => badge(`${score} ${label}`, LABEL_TONES[label]);

export function decisionBadge({ allowed, advisory, reason, refused_by, superseded }) {
  if (superseded) return badge("superseded", "quiet");
  if (reason === "override")
    return badge(`${allowed ? "allowed" : "refused"} by override`, "accent");
  if (advisory)
    return allowed && !refused_by ? badge("would allow") : badge("would refuse", "loss");
  if (allowed && refused_by) return badge("partly allowed", "accent");
  return allowed ? badge("allowed", "gain") : badge("refused", "loss");
}
