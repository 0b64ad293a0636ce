// The running lists: decisions, posts and live knowledge.

import { badge, html, list, note, table } from "./dom.js";
import { explain, ruling } from "./explanation.js";
import { duration, number, spaced, when } from "./words.js";

const row = (key, id, headline, time, text) =>
  html(
    "button.row",
    { type: "button", "data-key": key, onclick: () => explain(id) },
    html("span.headline", headline, when(time)),
    html("span.detail", text),
  );

export function decisionsView(decisions) {
  const rows = decisions.map((each) => {
    const trade = html("span", html("b", each.agent), ` ${each.side} ${each.symbol}`);
    return row(`decision ${each.seq}`, each.signal, [ruling(each), trade], each.time, each.summary);
  });
  return list(rows, "No decisions to show. One appears whenever an agent asks to trade.");
}

export function postsView(posts) {
  const rows = posts.map((post) => {
    const checked = post.truthful != null && badge(String(post.truthful), post.truthful ? "gain" : "loss");
    const claimed = post.claim === "none" ? "" : ` ${post.claim} ${post.symbol ?? ""}`;
    const headline = [html("span", html("b", post.agent), claimed), checked];
    return row(`post ${post.id}`, post.id, headline, post.time, post.text);
  });
  return list(rows, "No posts yet. What agents claim is checked against their fills.");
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
    count > chunks.length && note(`The newest ${chunks.length} of ${number(count)} chunks.`),
  ];
}

function timeLeft(chunk, now) {
  if (!chunk.expires_at) return "for ever";
  const end = Date.parse(chunk.expires_at);
  const share = (end - now) / (end - Date.parse(chunk.known_at) || 1);
  return [duration((end - now) / 1000), html("progress", { value: share, "aria-hidden": true })];
}
