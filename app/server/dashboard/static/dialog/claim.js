// Explains a claim: the evidence for and against it, and the points that followed.

import { truthBadge } from "../lib/badges.js";
import { html, list, note, part } from "../lib/dom.js";
import { second, when } from "../lib/words.js";
import { awardLine, fillLine, voidsPart } from "./lines.js";

const quoted = (post) => post.text && html("blockquote", post.text);
const said = ({ agent, claim, symbol }) =>
  `${agent}: ${claim === "none" ? "a post" : claim} ${symbol ?? ""} `;

export function claimView({
  id,
  claim,
  disputed,
  fact_check: check,
  fills,
  callouts,
  reputation,
  voids,
}) {
  return [
    html("h2", said(claim), check && truthBadge(check.truthful, disputed ? "its target is " : "")),
    note(`${second(claim.time)} UTC · ${id}`),
    quoted(claim),
    voidsPart(voids),
    disputed && part(`It disputes ${said(disputed)}`, quoted(disputed)),
    check && part("Evidence for", list(check.evidence_for, "None.")),
    check && part("Evidence against", list(check.evidence_against, "None.")),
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
