// Shows where each rule stands, and what it has saved or cost.

import { suggestion } from "../lib/commands.js";
import { badge, clipped, draw, html, meter, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { monies, number } from "../lib/words.js";

const STATUS_TONES = { refusing: "accent", stopped: "loss" };
const VARIES = " Some agents have a policy of their own for it.";
const OF_THE_VETO = {
  evidence: "similar trades lost on average",
  stop_bot: "the agent loses on average",
};

const statusBadge = ({ mode, status }) =>
  badge(
    { enforce: "enforced", advise: "only advises" }[mode] ?? `audited: ${status}`,
    STATUS_TONES[status],
  );

const estimates = (row) => [
  monies(row.estimated_saved, " by probes"),
  monies(row.stand_in_saved, " by shadows"),
];
const orDash = (cells) => (cells.flat().length ? cells : "–");

export const WEALTH_NOTE =
  "Wealth is a rule's evidence, not money: an audited rule only advises until it has enough. " +
  "A minus is a cost. A probe is an entry let through as a test, and a shadow a refused one followed on paper.";

export const STANDING_COLUMNS = [
  {
    title: "Rule",
    sort: "rule",
    style: "rule",
    cell: (row) => [html("b", row.rule), html("div.detail", row.when ?? OF_THE_VETO[row.rule])],
  },
  { title: "Status", cell: statusBadge },
  {
    title: "Wealth",
    sort: "wealth",
    style: "number wide",
    cell: ({ wealth, needed }) =>
      html(
        "div.room",
        `${wealth.toFixed(1)} of ${number(needed)}`,
        meter(wealth / needed, "accent"),
      ),
  },
  {
    title: "Trades it opposed",
    sort: "trades",
    style: "number wide",
    cell: (row) => number(row.trades),
  },
  { title: "Would have saved", style: "number", cell: (row) => orDash(monies(row.advice_saved)) },
  { title: "Refused", sort: "refused", style: "number wide", cell: (row) => number(row.refused) },
  { title: "Saved", style: "number wide", cell: (row) => orDash(monies(row.saved)) },
  {
    title: "Saved, by estimate",
    style: "number wide",
    cell: (row) => orDash(estimates(row)),
  },
];

function vetoSentence({ enabled, rule, losses, neighbours, similarity }) {
  if (!enabled) return [badge("off"), "The memory veto is switched off."];
  if (rule === "audited")
    return [badge("audited"), "The memory veto refuses only once its own record supports it."];
  const when =
    rule === "count"
      ? `${losses} of the ${neighbours} nearest past trades lost, each with a similarity above ${similarity}`
      : "the nearest past trades lost on average, by more than their error";
  return [badge("refusing", "accent"), `The memory veto refuses an entry when ${when}.`];
}

export function rulesPanel(panel) {
  const list = pagedList(panel, {
    label: "rules",
    columns: [
      {
        title: "Agent",
        sort: "agent",
        cell: (row) => clipped(row.agent),
        unless: ({ chosen }) => chosen,
      },
      ...STANDING_COLUMNS,
    ],
    empty: ({ hasAgent }) =>
      hasAgent &&
      note(
        "You have set no rule of your own. ",
        suggestion("Look for one in these trades", "report"),
      ),
  });
  const [veto, footnote] = [html("p"), note(WEALTH_NOTE)];
  panel.querySelector(".bar").after(veto);
  panel.append(footnote);
  return {
    paging: list.paging,
    update({ moment }) {
      draw(veto, (policy) => [vetoSentence(policy), policy.varies && VARIES], moment.veto);
      const hasAgent = moment.chosen ? Boolean(moment.agent) : moment.agents > 0;
      list.show(moment.rules, { chosen: moment.chosen, hasAgent });
      footnote.hidden = !moment.rules.total;
    },
  };
}
