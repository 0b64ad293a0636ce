// Numbers and times as a trader reads them. All times are UTC.

import { html } from "./dom.js";

const format = (value, options) => Number(value).toLocaleString("en-US", options);
const CENTS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

export const number = (value) =>
  format(
    value,
    Math.abs(value) >= 1000 ? { maximumFractionDigits: 2 } : { maximumSignificantDigits: 6 },
  );

/** Cents, unless the amount is so small (as in BTC) that they would hide it. */
export function signed(value) {
  const small = Number(value) !== 0 && Math.abs(value) < 0.1;
  const digits = small ? { maximumSignificantDigits: 3 } : CENTS;
  return format(value, { ...digits, signDisplay: "exceptZero" });
}

export const tone = (value) => (value > 0 ? "gain" : value < 0 ? "loss" : "");

export const money = (value, currency) =>
  html(`span.amount.${tone(Number(value))}`, `${signed(value)} ${currency}`);

const iso = (time) => new Date(time).toISOString().replace("T", " ");
export const second = (time) => iso(time).slice(0, 19);
export const minute = (time) => iso(time).slice(0, 16);
export const when = (time) =>
  html("time", { datetime: time, title: `${second(time)} UTC` }, minute(time).slice(5));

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
