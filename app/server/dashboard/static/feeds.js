// The running lists: decisions, posts and live knowledge.

import { badge, html, list, note, table } from "./dom.js";
import { explain, ruling } from "./explanation.js";
import { duration, number, spaced, when } from "./words.js";

const row = (key, id, headline, time, text) =>
  html(
    "button.row",
    { type: "button", tabindex: -1, "data-key": key, onclick: () => explain(id), onkeydown: walk },
    html("span.headline", headline, when(time)),
    html("span.detail", text),
  );

/** A long list is one stop for the Tab key, and the arrow keys move within it. */
function walkable(rows, otherwise) {
  rows[0]?.removeAttribute("tabindex");
  return list(rows, otherwise);
}

function walk(event) {
  const item = event.currentTarget.parentElement;
  const next = { ArrowDown: item.nextElementSibling, ArrowUp: item.previousElementSibling }[
    event.key
  ];
  if (!next) return;
  event.preventDefault();
  next.firstElementChild.focus();
}

export function decisionsView(decisions) {
  const rows = decisions.map((each) => {
    const trade = html("span", html("b", each.agent), ` ${each.side} ${each.symbol}`);
    // The badge already says what the summary's first words say.
    const why = each.summary.replace(/^(would have )?(allowed|refused)(: |$)/, "");
    const detail = [each.price && `at ${number(each.price)}`, why].filter(Boolean).join(" · ");
    return row(`decision ${each.seq}`, each.signal, [ruling(each), trade], each.time, detail);
  });
  return walkable(rows, "No decisions to show. One appears whenever an agent asks to trade.");
}

export function postsView(posts) {
  const rows = posts.map((post) => {
    const checked =
      post.truthful != null && badge(String(post.truthful), post.truthful ? "gain" : "loss");
    const claimed = post.claim === "none" ? "" : ` ${post.claim} ${post.symbol ?? ""}`;
    const headline = [html("span", html("b", post.agent), claimed), checked];
    return row(`post ${post.id}`, post.id, headline, post.time, post.text);
  });
  return walkable(rows, "No posts yet. What agents claim is checked against their fills.");
}

export function knowledgeView({ chunks, count }, clock) {
  if (!count) return note("Nothing is known. hotstove feed collects market knowledge.");
  const rows = chunks.map((chunk) => [
    [badge(spaced(chunk.source)), chunk.pinned && badge("pinned", "accent")],
    chunk.text,
    number(chunk.confidence),
    timeLeft(chunk, Date.parse(clock)),
  ]);
  return [
    table(["Source", "What is known", ">Confidence", ">Time left"], rows),
    count > chunks.length &&
      note(`${chunks.length} of ${number(count)} chunks: the newest of each source.`),
  ];
}

function timeLeft(chunk, now) {
  if (!chunk.expires_at) return "for ever";
  const end = Date.parse(chunk.expires_at);
  const share = (end - now) / (end - Date.parse(chunk.known_at) || 1);
  return [duration((end - now) / 1000), html("progress", { value: share, "aria-hidden": true })];
}
