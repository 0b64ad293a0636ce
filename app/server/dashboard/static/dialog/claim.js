// Explains a claim: the evidence for and against it, and the points that followed.

import { claimed, statusBadge } from "../lib/claims.js";
import { badge, html, list, note, part } from "../lib/dom.js";
import { second, when } from "../lib/words.js";
import { awardLine, fillLine, voidsPart } from "./lines.js";

const quoted = (post) => post.text && html("blockquote", post.text);
const said = (post, disputed) =>
  `${post.agent} ${claimed({ ...post, disputed_agent: disputed?.agent })} `;

export function claimView({
  id,
  claim,
  status,
  disputed,
  fact_check: check,
  fills,
  callouts,
  reputation,
  voids,
}) {
  const hasEvidence = check?.evidence_for.length + check?.evidence_against.length > 0;
  return [
    html(
      "h2",
      said(claim, disputed),
      statusBadge(status, disputed ? "its target: " : ""),
      check?.truthful && check.self_reported && badge("by its own report", "quiet"),
    ),
    note(`${second(claim.time)} UTC · ${id}`),
    quoted(claim),
    voidsPart(voids),
    disputed && part(`It disputes this: ${said(disputed)}`, quoted(disputed)),
    hasEvidence && part("Evidence for", list(check.evidence_for, "None.")),
    hasEvidence && part("Evidence against", list(check.evidence_against, "None.")),
    check &&
      !hasEvidence &&
      part("Evidence", note(`Only ${check.about} and the desk's owner see the fills behind this.`)),
    fills.length > 0 && part("Fills on record", list(fills.map(fillLine))),
    callouts.length > 0 &&
      part("Called out by", list(callouts.map((each) => [when(each.time), ` ${each.agent}`]))),
    part(
      "Reputation",
      list(
        reputation.map((each) => [awardLine(each), ` (${each.agent})`]),
        "No points.",
      ),
    ),
  ];
}
