// Shows where the money went: closed trades, grouped by each thing that is known of them.

import { choose, chosen } from "../lib/address.js";
import { suggestion } from "../lib/commands.js";
import { clipped, draw, html, meter, note, offer, table } from "../lib/dom.js";
import { source } from "../lib/source.js";
import { change, counted, money, number, share, tone } from "../lib/words.js";

const COSTLIEST = 8;

/** Leaves out a grouping that puts every trade in one group, since that tells nothing. */
function telling(rows) {
  const groups = Map.groupBy(rows, (row) => row.by);
  return new Map([...groups].filter(([, values]) => values.length > 1));
}

function groupsTable(rows, currency, label) {
  const largest = rows.reduce((most, row) => Math.max(most, Math.abs(row.pnl)), 0);
  const side = (row, wanted) =>
    meter(tone(row.pnl) === wanted && Math.abs(row.pnl) / largest, wanted);
  const sides = ["loss", "gain"].filter((wanted) => rows.some((row) => tone(row.pnl) === wanted));
  const columns = [
    { title: "Group", cell: label },
    { title: "Trades", style: "number", cell: (row) => number(row.trades) },
    { title: "Won", style: "number", cell: (row) => share(row.wins / row.trades) },
    { title: "Mean", style: "number wide", cell: (row) => change(row.mean_return_pct) },
    {
      title: `P&L, ${currency}`,
      style: "number",
      cell: (row) => money(row.pnl, currency, { bare: true }),
    },
    {
      title: "",
      style: "bars wide",
      cell: (row) =>
        html(
          "div",
          sides.map((each) => side(row, each)),
        ),
    },
  ];
  return table(columns, rows);
}

function view({ rows, titles, trades, total }, currency, wanted) {
  if (!rows.length) return note("No trade has closed yet.");
  const groups = telling(rows.filter((row) => row.currency === currency));
  if (!groups.size) return note("These trades are alike in all that is known of them.");
  const by = groups.has(wanted) ? wanted : "";
  const tab = (value, title) => {
    const press = {
      "data-key": `by ${value}`,
      "aria-pressed": value === by,
      onclick: () => choose({ by: value }),
    };
    return html("button", press, title);
  };
  const costliest = [...groups.values()]
    .flat()
    .filter((row) => row.pnl < 0)
    .sort((a, b) => a.pnl - b.pnl)
    .slice(0, COSTLIEST);
  const named = (row) => [html("span.note", `${titles[row.by]}: `), clipped(row.value)];
  return [
    html(
      "div.tabs",
      tab("", "Costliest"),
      [...groups.keys()].map((each) => tab(each, titles[each])),
    ),
    by
      ? groupsTable(groups.get(by), currency, (row) => clipped(row.value))
      : costliest.length
        ? groupsTable(costliest, currency, named)
        : note("No group of trades has lost in sum."),
    note(
      trades < total && `The latest ${number(trades)} of ${counted(total, "trade")}. `,
      (!by || by === "tag") && "A trade may stand in several groups. ",
      "Some group always does worst by luck. ",
      suggestion("Test which losses are more than that", "report"),
    ),
  ];
}

export function breakdownsPanel(panel) {
  const currencies = html("select", {
    "aria-label": "Currency of the breakdowns",
    hidden: "",
    onchange: () => choose({ currency: currencies.value }),
  });
  const body = html("div.stack");
  panel.querySelector(".bar").append(currencies);
  panel.append(body);
  let held;

  function show() {
    if (!held) return;
    const names = [...new Set(held.rows.map((row) => row.currency))];
    const currency = offer(
      currencies,
      names.map((name) => [name]),
      chosen("currency"),
    );
    currencies.hidden = names.length < 2;
    draw(body, view, held, currency, chosen("by"));
  }

  const ask = source(panel, "breakdowns", (answer, { moment }) => {
    if (answer.rows) held = { ...answer, agent: moment.chosen };
    show();
  });
  return {
    update(scene) {
      const agent = scene.moment.chosen;
      ask(scene, { agent }, { held: held?.agent === agent ? held.version : null });
      show();
    },
  };
}
