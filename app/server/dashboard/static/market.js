// The two large charts: price with fills and refusals, and equity with and without the veto.

import { chart, key } from "./chart.js";
import { html, note } from "./dom.js";
import { explain } from "./explanation.js";
import { minute, money, number } from "./words.js";

const dated = (points) => points.map(([time, value]) => [Date.parse(time), Number(value)]);

export function priceView(market, width) {
  if (!market) return note("No prices yet. Send ticks, or run hotstove feed.");
  const fills = market.fills.map((fill) => ({
    time: Date.parse(fill.time),
    value: Number(fill.price),
    shape: fill.side,
    title: `${minute(fill.time)} ${fill.agent}: ${fill.side} ${number(fill.quantity)} at ${number(fill.price)}`,
    onclick: () => explain(fill.id),
  }));
  const refusals = market.refusals.map((refusal) => ({
    time: Date.parse(refusal.time),
    value: refusal.price,
    shape: refusal.reason === "memory_veto" ? "veto" : "refusal",
    title: `${minute(refusal.time)} ${refusal.agent}: ${refusal.summary}`,
    onclick: () => explain(refusal.signal),
  }));
  if (!market.prices.length && !fills.length && !refusals.length)
    return note("Nothing in this span.");
  return [
    chart({
      label: `Price of ${market.symbol}, with ${fills.length} fills and ${refusals.length} refusals`,
      width,
      height: 270,
      lines: [{ name: market.symbol, style: "price", points: dated(market.prices) }],
      marks: [...refusals, ...fills],
    }),
    market.marked_since &&
      note(
        `Marked from ${minute(market.marked_since)} on. Choose a shorter span and move the slider to see earlier ones.`,
      ),
  ];
}

export function equityView(equity, currency, width) {
  if (!equity.ready)
    return note(`Folding the desk without its veto: about ${number(equity.facts_left)} facts to go…`);
  const curves = equity.currencies[currency];
  if (!curves) return note("No trade has closed yet.");
  const figure = (label, value) =>
    html("div", html("dt", label), html("dd", money(value, currency)));
  const line = (name, style, points) => ({ name, style, points: dated(points), stepped: true });
  const compared = "without_veto" in curves;
  return [
    html(
      "dl.figures",
      figure(key("accent", "With the veto"), curves.with_veto.at(-1)[1]),
      compared && figure(key("without", "Without"), curves.without_veto.at(-1)[1]),
      compared && figure("The veto's effect", curves.veto_gain),
    ),
    chart({
      label: `Realized profit and loss in ${currency}, with ${compared ? "and without " : ""}the veto`,
      width,
      height: 165,
      lines: [
        ...(compared ? [line("without", "without", curves.without_veto)] : []),
        line("with", "accent", curves.with_veto),
      ],
    }),
    note([
      "Closed trades, net of fees. ",
      compared
        ? "A difference may be chance: hotstove falsify tests it."
        : "There is no curve without the veto, since a vetoed signal never got the advisor's verdict.",
      curves.left_out > 0 &&
        ` "With" leaves out ${curves.left_out} that the gates would have refused.`,
      curves.estimated > 0 && ` "Without" estimates ${curves.estimated} from shadows.`,
    ]),
  ];
}
