// Keeps the page in step with the server, and with what the reader has chosen.

import { agentView, leaderboardView } from "./agents.js";
import { byId, draw, offer } from "./dom.js";
import { explainFrom } from "./explanation.js";
import { decisionsView, knowledgeView, postsView } from "./feeds.js";
import { limitsView } from "./limits.js";
import { equityView, priceView } from "./market.js";
import { Failure, hasToken, keepToken, ofDesk, request } from "./server.js";
import { second } from "./words.js";

const POLL_MS = 1500;
const LIST_DESKS_MS = 15_000;
const PAST_TIMEOUT_MS = 600_000; // the server has a limit of its own, and its error names it
const slider = byId("slider");

let desk; // {name, start, simulated, end, at, present, past, agent}; `at` is the slider's time, or null for the latest
let listing; // the server's desks, and when they were asked for
let answers = new Map(); // by route: the last question, and its answer
let wanted = new AbortController(); // aborted by the reader's next choice, which stops the server's work
let wake = () => {};

function choose(change = {}) {
  Object.assign(desk, change);
  wanted.abort();
  wanted = new AbortController();
  byId("panels").setAttribute("aria-busy", true);
  wake();
}

function openDesk(name) {
  desk = { name, at: null };
  answers = new Map();
  history.replaceState(
    null,
    "",
    name ? `#${new URLSearchParams({ desk: name })}` : location.pathname,
  );
  choose();
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.get("token")) keepToken(given.get("token"));
  openDesk(given.get("desk")); // which also takes the token out of the address
}

function show(screen) {
  for (const id of ["sign-in", "empty", "panels"]) byId(id).hidden = id !== screen;
  byId("time").hidden = screen !== "panels";
  byId("desk-choice").hidden = screen === "sign-in";
}

/** Asks a route, unless it has given its answer to the same question. The past does not change. */
async function ask(route, query, signal) {
  const question = JSON.stringify([desk.name, query]);
  const last = answers.get(route);
  if (last?.question === question && last.answer.ready !== false) return last.answer;
  const answer = await ofDesk(desk.name, `dashboard/${route}`, { query, signal });
  answers.set(route, { question, answer });
  return answer;
}

async function refresh(signal) {
  if (!listing || byId("panels").hidden || Date.now() - listing.at > LIST_DESKS_MS) {
    listing = { ...(await request("desks")), at: Date.now() };
  }
  const { desks, current } = listing;
  if (!desk.name) return openDesk(desks.includes(current) ? current : (desks[0] ?? current));
  const asked = desk;
  // Dragging the slider asks for the present, which the deciding process gives, only once a poll.
  if (!asked.at || !asked.present || Date.now() - asked.present.at > POLL_MS) {
    const latest = await ofDesk(asked.name, "dashboard/moment", { signal });
    asked.present = { ...latest, at: Date.now() };
  }
  const { present } = asked;
  if (present.state.time && !asked.start) {
    const { time, simulated } = await ofDesk(asked.name, "dashboard/start", { signal });
    Object.assign(asked, { start: Date.parse(time), simulated });
  }
  const at = asked.at;
  if (at && asked.past?.at !== at) {
    const options = { query: { at }, signal, timeoutMs: PAST_TIMEOUT_MS };
    asked.past = { ...(await ofDesk(asked.name, "dashboard/moment", options)), at };
  }
  if (signal.aborted) return;
  offer(
    byId("desk"),
    [...new Set([...desks, desk.name])].map((name) => [name]),
    desk.name,
  );
  show(present.state.time ? "panels" : "empty");
  byId("simulated").hidden = !desk.simulated;
  if (!present.state.time) return drawRecipes();
  desk.end = Date.parse(present.state.time);
  drawTime();
  await drawPanels(at ? desk.past : present, signal);
}

/** What the empty page offers to copy must lead to this server and this desk. */
function drawRecipes() {
  // The name may come from a link, and the reader will paste it into a shell.
  const name = /^\w[\w.-]*$/.test(desk.name) ? desk.name : "DESK";
  for (const blank of document.querySelectorAll(".this-desk")) draw(blank, String, name);
  draw(byId("this-url"), String, new URL(".", location.href));
}

function drawTime() {
  const time = desk.at ? Date.parse(desk.at) : desk.end;
  const share = desk.at ? (time - desk.start) / (desk.end - desk.start || 1) : 1;
  slider.value = Math.round(share * slider.max);
  byId("clock").value = `${second(time)} UTC`;
  slider.setAttribute("aria-valuetext", byId("clock").value);
  byId("latest").setAttribute("aria-pressed", !desk.at);
  document.body.classList.toggle("past", Boolean(desk.at));
}

async function drawPanels(moment, signal) {
  const { time, agents, markets } = moment.state;
  const { position } = moment;
  const panel = (route, query) => ask(route, { position, ...query }, signal);
  const names = Object.keys(agents);
  const busiest = names.toSorted((a, b) => agents[b].outcomes - agents[a].outcomes)[0];
  const chosen = names.includes(desk.agent) ? desk.agent : busiest;
  // It is drawn first, since a halt must not wait for the read models.
  const { halt, limits } = moment.state;
  const own = chosen && { halt: agents[chosen].halt, limits: agents[chosen].limits };
  const view = (deskScope, name, scope, isPast) =>
    limitsView(deskScope, name, scope, !isPast && command);
  draw(byId("limits"), view, { halt, limits }, chosen, own, Boolean(desk.at));
  const symbols = Object.keys(markets).toSorted();
  const traded =
    chosen && (Object.keys(agents[chosen].positions)[0] ?? agents[chosen].scars[0]?.symbol);
  const symbol = offer(
    byId("symbol"),
    symbols.map((name) => [name]),
    byId("symbol").value || traded,
  );
  const agent = offer(byId("feed-agent"), [
    ["", "All agents"],
    ...names.toSorted().map((name) => [name]),
  ]);
  const [decisions, market, history, posts, equity] = await Promise.all([
    panel("decisions", { agent, refused: byId("refused-only").checked }),
    symbol && panel("market", { until: time, symbol, hours: byId("range").value }),
    chosen && panel("agent", { agent: chosen }),
    panel("posts"),
    panel("equity", { until: time }),
  ]);
  if (signal.aborted) return;
  explainFrom({ desk: desk.name, isPast: Boolean(desk.at), position });
  const currency = offer(
    byId("currency"),
    Object.keys(equity.currencies).map((name) => [name]),
  );
  const width = byId("price").clientWidth;
  draw(byId("feed"), decisionsView, decisions);
  draw(byId("price"), priceView, market, width);
  draw(byId("equity"), equityView, equity, currency, width);
  draw(byId("leaderboard"), leaderboardView, agents, chosen, (name) => choose({ agent: name }));
  draw(byId("agent"), agentView, chosen, agents[chosen], history, time, byId("agent").clientWidth);
  draw(byId("posts"), postsView, posts);
  draw(byId("knowledge"), knowledgeView, moment.knowledge, time);
  byId("panels").setAttribute("aria-busy", false);
}

/** A halt goes at once. A resume is confirmed, since it lets orders out and may reset a peak. */
async function command(path, agent) {
  if (path === "resume" && !confirm(`Allow the entries of ${agent ?? "the desk"} again?`)) return;
  const error = byId("halt-error");
  try {
    await ofDesk(desk.name, path, { body: { agent, reason: "from the dashboard" } });
    error.textContent = "";
  } catch (failure) {
    error.textContent = `The ${path} may not have taken effect. ${failure.message}`;
  }
  error.hidden = !error.textContent;
  choose();
}

function tell(trouble) {
  const banner = byId("trouble");
  if (banner.textContent !== trouble) banner.textContent = trouble;
  banner.hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
}

function askForToken(why) {
  keepToken("");
  tell("");
  show("sign-in");
  byId("sign-in-error").textContent = why;
  byId("token").focus();
}

async function poll() {
  for (;;) {
    const { signal } = wanted;
    try {
      if (hasToken() && !document.hidden) {
        await refresh(signal);
        tell("");
      }
    } catch (failure) {
      if (signal.aborted) continue;
      if (!(failure instanceof Failure)) reportError(failure);
      if ([401, 403].includes(failure.status)) askForToken(failure.message);
      else if (failure.status === 0)
        tell("Lost the server. What you see may be out of date. Trying again…");
      else tell(`The page cannot be brought up to date: ${failure.message}`);
    }
    if (signal.aborted) continue;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, POLL_MS);
    });
  }
}

slider.addEventListener("input", () => {
  const share = slider.value / slider.max;
  // Rounded up, because the desk's times are finer than the browser's.
  const time = Math.round(desk.start + share * (desk.end - desk.start)) + 1;
  choose({ at: share === 1 ? null : new Date(time).toISOString() });
  drawTime();
});
byId("latest").addEventListener("click", () => {
  choose({ at: null });
  drawTime();
});
byId("desk").addEventListener("change", ({ target }) => openDesk(target.value));
byId("panels").addEventListener("change", () => choose());
byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  event.target.reset();
  choose();
});
addEventListener("hashchange", readAddress);
addEventListener("resize", () => wake());
document.addEventListener("visibilitychange", () => wake());

readAddress();
if (!hasToken()) askForToken("");
poll();
