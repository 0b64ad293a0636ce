// The dialog that explains a decision or a claim, and overrides a decision.

import { badge, byId, html, keyed, list, note, part, table } from "./dom.js";
import { rulesPart } from "./rules.js";
import { ofDesk } from "./server.js";
import { money, number, second, signed, spaced, tone, when } from "./words.js";

const GATE_TONES = { passed: "gain", refused: "loss", cut: "accent" };
const dialog = byId("explanation");
let shown; // the desk on the page: {desk, isPast, position}
let opened; // {id, openerKey}, and its `decision` once it is loaded

export function explainFrom(moment) {
  shown = moment;
}

export function explain(id) {
  opened = { id, openerKey: document.activeElement.dataset.key };
  byId("explained").replaceChildren(note("Loading…"));
  byId("override").hidden = true;
  dialog.showModal();
  load(opened);
}

export function ruling({ allowed, advisory, reason, refused_by }) {
  if (reason === "override")
    return badge(allowed ? "overridden: allowed" : "overridden: refused", "accent");
  if (advisory) return allowed ? badge("would allow") : badge("would refuse", "loss");
  if (allowed && refused_by) return badge("partly allowed", "accent");
  return allowed ? badge("allowed", "gain") : badge("refused", "loss");
}

async function load(wanted) {
  let content;
  try {
    const { desk, isPast, position } = shown;
    const found = await (isPast
      ? ofDesk(desk, "dashboard/explanation", { query: { id: wanted.id, position } })
      : ofDesk(desk, `decisions/${encodeURIComponent(wanted.id)}`));
    content = found.claim ? claimView(found) : decisionView(found);
    wanted.decision = found.decision;
  } catch (failure) {
    content = html("p.loss", failure.message);
  }
  if (opened !== wanted) return;
  byId("explained").replaceChildren(content);
  const form = byId("override");
  form.reset();
  form.hidden = !wanted.decision || wanted.decision.advisory || shown.isPast;
  byId("override-error").textContent = "";
  byId("override-send").textContent = `Override: ${wanted.decision?.allowed ? "refuse" : "allow"}`;
}

function decisionView({
  id,
  signal,
  decision,
  superseded,
  overrides,
  verdict,
  fills,
  failed_orders,
  outcome,
}) {
  const trade = decision ?? signal;
  const judged = superseded[0] ?? decision; // an override runs no gates
  const asked = [
    signal?.size && `size ${number(signal.size)}`,
    trade.price && `at ${number(trade.price)}`,
  ];
  return html(
    "div",
    html("h2", `${trade.agent}: ${trade.side} ${trade.symbol} `, decision && ruling(decision)),
    note([`${second((judged ?? signal).time)} UTC`, ...asked, id].filter(Boolean).join(" · ")),
    html("p.summary", decision?.summary ?? "The advisor is still thinking."),
    signal?.text ? html("blockquote", signal.text) : null,
    overrides.length > 0 &&
      part(
        "Overrides",
        note(`First decision: ${judged.summary}`),
        list(overrides.map(overrideLine)),
      ),
    judged && part("Gates", table(["Gate", "Result", "Evidence"], judged.gates.map(gateRow))),
    rulesPart(judged?.standings),
    judged?.neighbours.length > 0 && part("Similar past trades", neighboursView(judged.neighbours)),
    part(
      "The model's reasoning",
      verdict ? verdictView(verdict) : note("No model gave a verdict."),
    ),
    part(
      "What came of it",
      list(
        [
          ...fills.map(fillLine),
          ...failed_orders.map(failureLine),
          ...(outcome ? [outcomeLine(outcome)] : []),
        ],
        "Nothing yet.",
      ),
    ),
  );
}

const gateRow = ({ gate, result, detail }) => [
  spaced(gate),
  badge(result, GATE_TONES[result]),
  detail,
];
const overrideLine = ({ time, by, allow, reason }) => [
  when(time),
  ` ${by} ${allow ? "allowed" : "refused"} it: ${reason}`,
];
const failureLine = ({ time, reason }) => [when(time), ` the order failed: ${reason}`];
const fillLine = ({ time, agent, side, quantity, symbol, price, self_reported }) => [
  when(time),
  ` ${agent}: ${side} ${number(quantity)} ${symbol} at ${number(price)} `,
  self_reported && badge("self-reported"),
];
const outcomeLine = ({ closed_at, shadow, pnl, currency, return_pct }) => [
  when(closed_at),
  shadow ? " followed as a shadow, it would have made " : " closed at ",
  money(pnl, currency),
  ` (${signed(return_pct)}%)`,
];

const neighboursView = (neighbours) =>
  table(
    ["Closed", "Symbol", ">Similarity", ">P&L", "Why it was entered"],
    neighbours.map((each) => [
      when(each.closed_at),
      [each.symbol, " ", each.shadow && badge("shadow"), each.counted && badge("counted", "loss")],
      each.similarity.toFixed(3),
      money(each.pnl, each.currency),
      each.rationale,
    ]),
  );

function verdictView(verdict) {
  const steps = verdict.scratchpad.map(({ thought, action, observation }) =>
    html(
      "li",
      thought,
      action && html("pre", action),
      observation && html("pre.note", observation),
    ),
  );
  return [
    html(
      "p",
      html("b", `${verdict.action}, confidence ${number(verdict.confidence)}. `),
      verdict.rationale,
    ),
    verdict.failure ? html("p.loss", verdict.failure) : null,
    verdict.risk_flags.length > 0 && html("p", `Risks: ${verdict.risk_flags.join("; ")}`),
    verdict.invalidation ? html("p", `Wrong if: ${verdict.invalidation}`) : null,
    html("ol", steps),
    verdict.model
      ? note(`${verdict.model} · ${verdict.steps} steps · $${number(verdict.cost_usd)}`)
      : null,
  ];
}

export const pointsLine = ({ time, points, detail }) => [
  when(time),
  html(`b.${tone(points)}`, ` ${points > 0 ? "+" : ""}${points} `),
  detail,
];

function claimView({ id, claim, disputed, fact_check: check, fills, callouts, reputation }) {
  const quoted = (post) => post?.text && html("blockquote", post.text);
  const verdict =
    check &&
    badge(`${disputed ? "its target is " : ""}${check.truthful}`, check.truthful ? "gain" : "loss");
  return html(
    "div",
    html(
      "h2",
      `${claim.agent}: ${claim.claim === "none" ? "a post" : claim.claim} ${claim.symbol ?? ""} `,
      verdict,
    ),
    note(`${second(claim.time)} UTC · ${id}`),
    quoted(claim),
    disputed &&
      part(
        `It disputes ${disputed.agent}: ${disputed.claim} ${disputed.symbol ?? ""}`,
        quoted(disputed),
      ),
    check && part("Evidence for", list(check.evidence_for, "None.")),
    check && part("Evidence against", list(check.evidence_against, "None.")),
    fills.length > 0 && part("Fills on record", list(fills.map(fillLine))),
    callouts.length > 0 &&
      part("Called out by", list(callouts.map((each) => [when(each.time), ` ${each.agent}`]))),
    part(
      "Reputation",
      list(
        reputation.map((each) => [pointsLine(each), ` (${each.agent})`]),
        "No points.",
      ),
    ),
  );
}

byId("override").addEventListener("submit", async (event) => {
  event.preventDefault();
  const wanted = opened;
  const { signal, allowed } = wanted.decision;
  const body = { signal, allow: !allowed, reason: byId("override-reason").value };
  byId("override-send").disabled = true;
  try {
    await ofDesk(shown.desk, "override", { body });
    await load(wanted);
  } catch (failure) {
    byId("override-error").textContent = failure.message;
  }
  byId("override-send").disabled = false;
});

dialog.addEventListener("click", ({ offsetX, offsetY, target }) => {
  const outside =
    offsetX < 0 || offsetY < 0 || offsetX > dialog.offsetWidth || offsetY > dialog.offsetHeight;
  if (target === dialog && outside) dialog.close();
});

// The browser would return the focus itself, but a live list may have redrawn the opener.
dialog.addEventListener("close", () => opened.openerKey && keyed(opened.openerKey)?.focus());
