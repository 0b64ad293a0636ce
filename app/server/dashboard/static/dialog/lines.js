// Spells the events that several explanations share.

import { badge, html, list, part } from "../lib/dom.js";
import { change, money, number, tone, when } from "../lib/words.js";

const signedPoints = (points) => `${points > 0 ? "+" : ""}${points}`;

/** An expiry takes points back, so its own `points` have the opposite sign of the award's. */
export const awardWords = ({ points, detail, expired }) => [
  expired
    ? ` the ${signedPoints(-points)} expired, which was given for: `
    : html(`b.${tone(points)}`, ` ${signedPoints(points)} `),
  detail,
];

export const awardLine = (award) => [when(award.time), awardWords(award)];

export const fillLine = ({ time, agent, side, quantity, symbol, price, self_reported }) => [
  when(time),
  ` ${agent}: ${side} ${number(quantity)} ${symbol} at ${number(price)} `,
  self_reported && badge("self-reported"),
];

export const outcomeLine = ({ closed_at, shadow, pnl, currency, return_pct, estimated }) => [
  when(closed_at),
  shadow ? " followed on paper, as a shadow, it would have made " : " closed at ",
  money(pnl, currency),
  ` (${change(return_pct)})`,
  estimated && ", by estimate: a position fact closed some or all of it at the last price",
];

export const voidsPart = (voids) =>
  voids.length > 0 &&
  part(
    "Taken back",
    list(
      voids.map(({ void: { time, by, reason }, facts }) => [
        when(time),
        ` ${by ?? "the owner"} voided ${facts.map(({ kind, id }) => `${kind} ${id ?? ""}`).join(", ")}: ${reason}`,
      ]),
    ),
  );
