// Builds the page from nodes and never from markup, so that whatever an agent wrote stays text.

import { labelled, labelsVersion, withCoins } from "./coins.js";

const VERBATIM = ["PRE", "CODE", "BLOCKQUOTE"];

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...(VERBATIM.includes(node.tagName) ? present(children) : spelled(children)));
  return node;
}

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false);

const coin = (label, address) => html("abbr", { title: address }, label);
const spelled = (children) =>
  present(children).flatMap((child) => (typeof child === "string" ? withCoins(child, coin) : child));

/** `html("span.badge.loss", {title: "..."}, "text")`. The attributes may be left out. */
export function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const named = { class: classes.join(" ").trim() || null, ...attributes };
  return filled(document.createElement(tag), named, children);
}

const SCROLLING = ".table, .scroll";
const drawnFrom = new WeakMap();

/** Redraws a panel if its data changed. The focus, by its `data-key`, and the scrolling stay. */
export function draw(panel, view, ...data) {
  const source = JSON.stringify([labelsVersion, data]);
  if (drawnFrom.get(panel) === source) return;
  drawnFrom.set(panel, source);
  const key = panel.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolls = [...panel.querySelectorAll(SCROLLING)].map((box) => [
    box.scrollLeft,
    box.scrollTop,
  ]);
  panel.replaceChildren(...spelled([view(...data)]));
  if (key) keyed(key, panel)?.focus({ preventScroll: true });
  panel
    .querySelectorAll(SCROLLING)
    .forEach((box, index) => box.scrollTo(...(scrolls[index] ?? [0, 0])));
}

export const keyed = (key, within = document) =>
  within.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Fills a select with `[value, label]` pairs, and returns the choice: `wanted`, or the first. */
export function offer(select, choices, wanted) {
  const source = JSON.stringify([labelsVersion, choices]);
  if (drawnFrom.get(select) !== source) {
    drawnFrom.set(select, source);
    const options = choices.map(([value, label]) => new Option(label ?? labelled(value), value));
    select.replaceChildren(...options);
  }
  select.selectedIndex = Math.max(
    choices.findIndex(([value]) => value === wanted),
    0,
  );
  select.hidden = choices.length === 0;
  return select.value;
}

export const note = (...text) => html("p.note", text);
export const badge = (text, tone = "") => html(`span.badge.${tone}`, text);
export const part = (title, ...content) => html("div.part", html("h3", title), content);
export const figure = (label, ...value) => html("div", html("dt", label), html("dd", value));

/** Cuts a name that is too long for its place, and shows the whole on hover. */
export const clipped = (text) => html("span.clipped", { title: text }, text);

export const link = (key, onclick, ...content) =>
  html("button.link", { type: "button", "data-key": key, onclick }, content);

/** Draws a share of 1 as a bar. The page's policy forbids a style attribute, but not this. */
export function meter(share, tone = "") {
  const bar = html(`span.meter.${tone}`, { "aria-hidden": true });
  bar.style.setProperty("--share", Math.min(Math.max(share || 0, 0), 1));
  return bar;
}

export const list = (items, otherwise) =>
  items.length
    ? html(
        "ul",
        items.map((item) => html("li", item)),
      )
    : note(otherwise);

/**
 * A column is `{title, cell(row), style}`. The style `number` aligns it right, and `wide` leaves it
 * out on a phone. `heading(column)` and `attributes(row)` add to the headings and the rows.
 */
export function table(columns, rows, { heading, attributes = () => ({}) } = {}) {
  const styled = (tag, { style = "" }) => [tag, ...style.split(" ")].join(".");
  const head = columns.map((column) =>
    html(styled("th", column), ...(heading?.(column) ?? [column.title])),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      attributes(row),
      columns.map((column) => html(styled("td", column), column.cell(row))),
    ),
  );
  return html("div.table", html("table", html("thead", html("tr", head)), html("tbody", body)));
}
