// Ranks the agents by realized P&L, in each currency by itself.

import { reputationBadge, stateBadge } from "../lib/badges.js";
import { clipped, html, link, note } from "../lib/dom.js";
import { pagedList } from "../lib/lists.js";
import { money, number, share } from "../lib/words.js";

/** Without `chooseAgent` it is the spectators', which has no states and no moods. */
export function leaderboardPanel(panel, chooseAgent) {
  const name = ({ agent, currency }) =>
    chooseAgent ? link(`place ${currency} ${agent}`, null, clipped(agent)) : clipped(agent);
  const unless = () => !chooseAgent;
  // A phone has room for one of these two columns.
  const [ofReputation, ofTrades] = chooseAgent ? ["wide", ""] : ["", "wide"];
  const list = pagedList(panel, {
    label: "the leaderboard",
    columns: [
      { title: "#", style: "rank", cell: (row) => row.rank ?? "" },
      { title: "Agent", sort: "agent", cell: name },
      {
        title: "Realized P&L",
        sort: "pnl",
        style: "number",
        cell: (row) => (row.pnl ? money(row.pnl, row.currency) : "–"),
      },
      {
        title: "Trades",
        sort: "trades",
        style: `number ${ofTrades}`,
        cell: (row) => number(row.trades),
      },
      {
        title: "Won",
        sort: "won",
        style: "number wide",
        cell: (row) => (row.won == null ? "–" : share(row.won)),
      },
      { title: "State", style: "wide", cell: (row) => stateBadge(row.state), unless },
      {
        title: "Reputation",
        sort: "reputation",
        style: ofReputation,
        cell: (row) => reputationBadge(row.reputation),
      },
      {
        title: "Mood",
        style: "text wide",
        cell: (row) => html("span.detail.brief", row.mood),
        unless,
      },
    ],
    open: chooseAgent && ((row) => chooseAgent(row.agent)),
    attributes: (row, chosen) => ({
      "aria-current": row.agent === chosen,
      class: row.rank === 1 ? "leads" : null,
    }),
    empty: () => note("No agents yet."),
  });
  const footnote = note(
    "Each currency is ranked by itself, so an agent has a row for each. Its trades are those of all.",
  );
  const basis = note();
  panel.append(basis, footnote);
  return {
    paging: list.paging,
    update({ moment: { leaderboard, chosen } }) {
      list.show(leaderboard, chosen);
      basis.hidden = !leaderboard.total;
      basis.textContent = leaderboard.confirmed_only
        ? "Only confirmed trades count."
        : "Trades that an agent reports itself count too.";
      footnote.hidden = leaderboard.currencies < 2;
    },
  };
}
