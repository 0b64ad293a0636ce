// Explains a trade that no decision stands behind, as when a position fact opened it.

import { html, list, note, part } from "../lib/dom.js";
import { number, when } from "../lib/words.js";
import { fillLine, outcomeLine, voidsPart } from "./lines.js";

const positionLine = ({ time, quantity, symbol, average_price: price }) => [
  when(time),
  ` stated a position of ${number(quantity)} ${symbol}${price ? ` at ${number(price)}` : ""}`,
];

export function tradeView({ id, agent, symbol, positions, fills, outcome, voids }) {
  const facts = [...positions, ...fills].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  const lines = facts.map((fact) => (fact.side ? fillLine(fact) : positionLine(fact)));
  return [
    html("h2", `${agent}: a trade in ${symbol}`),
    note(id),
    html("p.summary", "No decision stands behind this trade."),
    voidsPart(voids),
    part(
      "What happened",
      list([...lines, outcome ? outcomeLine(outcome) : "It has no outcome yet."]),
    ),
  ];
}
