// Builds the page from nodes and never from markup, so that whatever an agent wrote stays text.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false);

/** `html("span.badge.loss", {title: "..."}, "text")`. The attributes may be left out. */
export function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const named = { class: classes.join(" ").trim() || null, ...attributes };
  return filled(document.createElement(tag), named, children);
}

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const drawnFrom = new WeakMap();

/** Redraws a panel if its data changed. Keyboard focus stays on the element with its `data-key`. */
export function draw(panel, view, ...data) {
  const source = JSON.stringify([data, panel.clientWidth]);
  if (drawnFrom.get(panel) === source) return;
  drawnFrom.set(panel, source);
  const key = panel.contains(document.activeElement) && document.activeElement.dataset.key;
  panel.replaceChildren(...present([view(...data)]));
  if (key) keyed(key, panel)?.focus({ preventScroll: true });
}

export const keyed = (key, within = document) =>
  within.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Fills a select with `[value, label]` pairs, keeps its choice if it can, and returns it. */
export function offer(select, choices, wanted = select.value) {
  const source = JSON.stringify(choices);
  if (drawnFrom.get(select) !== source) {
    drawnFrom.set(select, source);
    select.replaceChildren(...choices.map(([value, label]) => new Option(label ?? value, value)));
  }
  if (choices.some(([value]) => value === wanted)) select.value = wanted;
  select.hidden = choices.length === 0;
  return select.value;
}

export const note = (text) => html("p.note", text);
export const badge = (text, tone = "") => html(`span.badge.${tone}`, text);
export const part = (title, ...content) => html("div.part", html("h3", title), content);

export const list = (items, otherwise) =>
  items.length
    ? html(
        "ul",
        items.map((item) => html("li", item)),
      )
    : note(otherwise);

/** A heading that starts with ">" stands over a column of numbers. */
export function table(headings, rows) {
  const aligned = (tag, column) => (headings[column].startsWith(">") ? `${tag}.number` : tag);
  const head = headings.map((text, column) => html(aligned("th", column), text.replace(">", "")));
  const body = rows.map((row) =>
    html(
      "tr",
      row.map((cell, at) => html(aligned("td", at), cell)),
    ),
  );
  return html("table", html("thead", html("tr", head)), html("tbody", body));
}
