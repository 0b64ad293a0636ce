// Spells numbers and times as a trader reads them. All times are UTC.

import { html } from "./dom.js";

// The server's decimals come as text, which this rounds without the detour of a float.
const format = (value, options) => new Intl.NumberFormat("en-US", options).format(value);
const CENTS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
const IN_CENTS = /^(USD[A-Z]?|(B|FD|T|PY)USD|DAI|EUR|GBP|CHF|CAD|AUD|JPY)$/;

/** Spells a price, a quantity or a count. */
export const number = (value) =>
  format(value, {
    maximumSignificantDigits: 6,
    maximumFractionDigits: 2,
    roundingPriority: "morePrecision",
  });

/** Shows cents. Below 1 it shows four digits, unless the unit is known to be about a dollar. */
export function amount(value, currency, options = {}) {
  const size = Math.abs(value);
  const isSmall = size > 0 && size < (IN_CENTS.test(currency) ? 0.01 : 1);
  const places = isSmall ? Math.min(3 - Math.floor(Math.log10(size)), 20) : 2;
  return format(value, { ...CENTS, maximumFractionDigits: places, ...options });
}

export const tone = (value) => (value > 0 ? "gain" : value < 0 ? "loss" : "");
const unit = (currency, { bare } = {}) => !bare && currency && html("span.unit", ` ${currency}`);
const unknown = () => html("span.note", "unknown");

/** Spells a gain or a loss. It is `bare` where its row or column names the currency. */
export function money(value, currency, options) {
  if (value == null) return unknown();
  const digits = amount(value, currency, { signDisplay: "exceptZero" });
  return html(`span.amount.${tone(value)}`, digits, unit(currency, options));
}

export const monies = (sums, remark) =>
  Object.entries(sums).map(([currency, value]) =>
    html("div", money(value, currency), html("span.note", remark)),
  );

/** Spells what is held, which is neither good nor bad. */
export const balance = (value, currency, options) =>
  value == null ? unknown() : html("span.amount", amount(value, currency), unit(currency, options));

export const percent = (points) => (points == null ? unknown() : `${format(points, CENTS)}%`);
export const change = (points) =>
  points == null ? "unknown" : `${format(points, { ...CENTS, signDisplay: "exceptZero" })}%`;
export const share = (fraction) => `${Math.round(100 * fraction)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

const iso = (time) => new Date(time).toISOString().replace("T", " ");
export const second = (time) => iso(time).slice(0, 19);
export const minute = (time) => iso(time).slice(0, 16);
export const when = (time) =>
  html("time", { datetime: time, title: `${second(time)} UTC` }, minute(time));

export function duration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  return hours
    ? `${hours} h ${minutes % 60} min`
    : minutes
      ? `${minutes} min`
      : `${Math.floor(seconds)} s`;
}

export const spaced = (code) => code.replaceAll("_", " ");
