// Draws one symbol's price, with its fills and the refusals that still stand.

import { choose, chosen } from "../lib/address.js";
import { timeChart } from "../lib/charts.js";
import { prose } from "../lib/commands.js";
import { draw, html, note, offer } from "../lib/dom.js";
import { source } from "../lib/source.js";
import { counted, minute, number } from "../lib/words.js";

const SPANS = [
  ["", "All time"],
  ["720", "30 days"],
  ["168", "7 days"],
  ["24", "24 hours"],
  ["4", "4 hours"],
  ["1", "1 hour"],
];
const TITLE_CHARS = 90;
const NO_PRICES =
  "Without prices the veto is blind, no refusal can be followed up, and open trades are valued " +
  "at their last fill. Send ticks, ingest bars, or run `hotstove feed SYMBOL`.";

function marksOf({ fills, refusals }, explain) {
  const fillMark = ({ id, time, agent, side, quantity, price }) => ({
    time,
    value: price,
    title: `${side} ${number(quantity)} at ${number(price)}, ${agent}`.slice(0, TITLE_CHARS),
    open: () => explain(id),
  });
  const refusalMark = ({ signal, time, agent, price, summary }) => ({
    time,
    value: price,
    title: [agent, summary].map((line) => line.slice(0, TITLE_CHARS)),
    open: () => explain(signal),
  });
  const traded = (side) => fills.filter((fill) => fill.side === side).map(fillMark);
  const refused = (byVeto) =>
    refusals.filter((each) => (each.refused_by === "memory_veto") === byVeto).map(refusalMark);
  return [
    { name: "buy", shape: "up", colour: "gain", points: traded("buy") },
    { name: "sell", shape: "down", colour: "loss", points: traded("sell") },
    { name: "vetoed", shape: "cross", colour: "accent", points: refused(true) },
    { name: "refused", shape: "cross", colour: "quiet", points: refused(false) },
  ];
}

const legend = () =>
  html(
    "p.legend",
    html("span.gain", "▲ buy"),
    html("span.loss", "▼ sell"),
    html("span.accent", "✕ vetoed"),
    html("span.quiet", "✕ refused"),
    html("span.quiet", "A click on a mark explains it."),
  );

const remarksView = (symbol, isPriced, isEmpty, markedSince) => [
  isEmpty ? isPriced && note("Nothing in this span.") : legend(),
  !isPriced &&
    html(
      "p.note.accent",
      symbol ? `${symbol} has no ticks. ` : "No prices yet. ",
      prose(NO_PRICES),
    ),
  markedSince &&
    note(`Marked from ${minute(markedSince)} on. Go back in time to see earlier marks.`),
];

export function pricePanel(panel, explain) {
  const symbols = html("select", {
    "aria-label": "Symbol",
    onchange: () => choose({ symbol: symbols.value }),
  });
  const spans = html("select", {
    "aria-label": "Span of the price chart",
    onchange: () => choose({ hours: spans.value }),
  });
  const [box, remarks] = [html("div.chart"), html("div.stack")];
  panel.querySelector(".bar").append(symbols, spans);
  panel.append(box, remarks);
  const plot = timeChart(box);
  const defaults = new Map(); // by agent, so that the chart does not follow each new trade

  const ask = source(panel, "market", (market, { moment }) => {
    const { symbol, prices, fills, refusals, marked_since } = market;
    const isEmpty = prices.length + fills.length + refusals.length === 0;
    const isPriced = moment.symbols.some(({ name, priced }) => name === symbol && priced);
    plot(
      !isEmpty && {
        label: `Price of ${symbol}, with ${counted(fills.length, "fill")} and ${counted(refusals.length, "refusal")}`,
        lines: [{ name: symbol, colour: "blue", points: prices }],
        marks: marksOf(market, explain),
      },
    );
    draw(remarks, remarksView, symbol, isPriced, isEmpty, marked_since);
  });

  return {
    update(scene) {
      const { chosen: agent, time, last_traded, symbols: known } = scene.moment;
      if (last_traded && !defaults.has(agent)) defaults.set(agent, last_traded);
      const wanted =
        chosen("symbol") ?? defaults.get(agent) ?? known.find((each) => each.priced)?.name;
      // A symbol stays chosen at a time at which the desk had not heard of it.
      const names = new Set([...known.map(({ name }) => name), wanted].filter(Boolean));
      const symbol = offer(
        symbols,
        [...names].map((name) => [name]),
        wanted,
      );
      const hours = offer(spans, SPANS, chosen("hours"));
      if (!symbol) return draw(remarks, remarksView, null, false, true);
      const aliases = known.find(({ name }) => name === symbol)?.aliases ?? [];
      ask(scene, { symbol: [symbol, ...aliases], agent, hours }, { until: time });
    },
  };
}
