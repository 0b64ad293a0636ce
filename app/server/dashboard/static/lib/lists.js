// Builds a list that the server searches, sorts and cuts into pages. Its state is in the address.

import { choose, chosen } from "./address.js";
import { draw, html, note, offer, table } from "./dom.js";
import { number } from "./words.js";

const TYPING_MS = 250;

/**
 * Adds the list to a panel that has a `.bar`, under the panel's id.
 *
 * A column with a `sort` key can be sorted by. `filters` are `[value, label]` pairs. `open(row)`
 * answers a click on a row, `attributes(row, context)` marks one, and `empty()` stands for none.
 */
export function pagedList(panel, { label, columns, filters, open, attributes, empty }) {
  const own = (name) => chosen(`${panel.id}.${name}`);
  const change = (changes) => {
    const all = Object.entries({ page: null, through: null, ...changes });
    choose(Object.fromEntries(all.map(([name, value]) => [`${panel.id}.${name}`, value])));
  };

  let typing;
  const search = html("input.search", {
    type: "search",
    maxlength: 200,
    placeholder: "Search",
    "aria-label": `Search ${label}`,
    value: own("search"),
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => change({ search: search.value }), TYPING_MS);
    },
  });
  const filter = html("select", {
    "aria-label": `Which ${label}`,
    onchange: () => change({ only: filter.value }),
  });
  offer(filter, filters ?? [], own("only"));
  const body = html("div.listed");
  panel.querySelector(".bar").append(filter, search);
  panel.querySelector(".bar").after(body);

  const sorts = columns.flatMap(({ sort }) => (sort ? [sort, `-${sort}`] : []));
  const paging = () => ({
    search: own("search")?.slice(0, 200) ?? "",
    sort: sorts.includes(own("sort")) ? own("sort") : "",
    page: /^[1-9]\d{0,8}$/.test(own("page")) ? Number(own("page")) : 1,
  });

  /** A click sorts, the next reverses, and the third goes back to the list's own order. */
  function heading({ title, sort, style = "" }) {
    if (!sort) return [title];
    const turns = style.includes("number") ? [`-${sort}`, sort, ""] : [sort, `-${sort}`, ""];
    const now = paging().sort;
    const onclick = () => change({ sort: turns[turns.indexOf(now) + 1] ?? turns[0] });
    const way = { [sort]: "ascending", [`-${sort}`]: "descending" }[now];
    return [{ "aria-sort": way }, html("button.sort", { "data-key": sort, onclick }, title)];
  }

  /** Later pages hold to the `position` of the first, so that new rows do not push them along. */
  function pager({ first, size, total, rows }, position) {
    const [page, last] = [first / size + 1, Math.ceil(total / size)];
    const turn = (name, sign, to) => {
      const isThere = to >= 1 && to <= last && to !== page;
      const later = () => ({ page: to, through: own("through") ?? position() });
      const onclick = () => isThere && change(to > 1 ? later() : {});
      const marks = { "data-key": name, "aria-label": name, "aria-disabled": !isThere, onclick };
      return html("button", marks, sign);
    };
    return html(
      "nav.pager",
      { "aria-label": `Pages of ${label}` },
      note(`${number(first + 1)}–${number(first + rows.length)} of ${number(total)}`),
      turn("First page", "«", 1),
      turn("Previous page", "‹", page - 1),
      turn("Next page", "›", page + 1),
      turn("Last page", "»", last),
    );
  }

  let latest;
  function view(page, context) {
    if (!page.total)
      return own("search") || filter.selectedIndex > 0 ? note("Nothing matches.") : empty(context);
    const ofRow = (row) => ({
      ...attributes?.(row, context),
      onclick: open && (() => open(row)),
      "data-opens": open && "",
    });
    const shown = columns.filter((column) => !column.unless?.(context));
    return [
      table(shown, page.rows, { heading, attributes: ofRow }),
      page.total > page.size && pager(page, () => latest),
    ];
  }

  return {
    paging,
    query: () => ({
      paging: paging(),
      only: filter.value,
      through: /^\d{1,15}$/.test(own("through")) ? own("through") : null,
    }),
    /** A column is left out if its `unless(context)` holds. */
    show(page, context, position) {
      latest = position;
      search.hidden = page.total <= 1 && !search.value && document.activeElement !== search;
      draw(body, view, page, context, paging().sort);
    },
  };
}
