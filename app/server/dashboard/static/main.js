// Puts the panels together, and keeps them in step with the server and the reader's choices.

import { explain, explanationDialog } from "./dialog/explanation.js";
import { overrideForm } from "./dialog/override.js";
import { choose, chosen, firstPages } from "./lib/address.js";
import { keepCommandLine } from "./lib/commands.js";
import { byId, clipped, draw, offer } from "./lib/dom.js";
import { poll } from "./lib/polling.js";
import { ofDesk, request } from "./lib/server.js";
import { accountsPanel } from "./panels/accounts.js";
import { agentPanel } from "./panels/agent.js";
import { breakdownsPanel } from "./panels/breakdowns.js";
import { decisionsPanel } from "./panels/decisions.js";
import { equityPanel } from "./panels/equity.js";
import { knowledgePanel } from "./panels/knowledge.js";
import { leaderboardPanel } from "./panels/leaderboard.js";
import { limitsPanel } from "./panels/limits.js";
import { postsPanel } from "./panels/posts.js";
import { pricePanel } from "./panels/price.js";
import { rulesPanel } from "./panels/rules.js";
import { tradesPanel } from "./panels/trades.js";
import { showScreen, startSession } from "./session.js";
import { chosenTime, showTime } from "./time.js";
import { welcomeView } from "./welcome.js";

const POLL_MS = 1500;
const LIST_DESKS_MS = 15_000;
const PAST_TIMEOUT_MS = 600_000; // The server has a limit of its own, and its error names it.

// These lists come with the moment, which is the desk's state at the time shown.
const lists = {
  accounts: accountsPanel(byId("accounts"), chooseAgent),
  rules: rulesPanel(byId("rules")),
  leaderboard: leaderboardPanel(byId("leaderboard"), chooseAgent),
  knowledge: knowledgePanel(byId("knowledge")),
};
const ofState = [
  ...Object.values(lists),
  limitsPanel(byId("limits")),
  agentPanel(byId("agent"), explain),
];
// Each of these asks the audit trail for itself, so that a halt never waits for a read model.
const dialog = explanationDialog(byId("explanation"), overrideForm(byId("override")));
const ofTrail = [
  dialog,
  decisionsPanel(byId("decisions"), explain),
  tradesPanel(byId("trades"), explain),
  pricePanel(byId("price"), explain),
  postsPanel(byId("posts"), explain),
  equityPanel(byId("equity")),
  breakdownsPanel(byId("breakdowns")),
];

let listed, commandLine, first, past; // answers that seldom or never change
let awaitedAgent; // It is brought into view once it has been drawn.

function chooseAgent(name) {
  awaitedAgent = name;
  choose({
    ...firstPages(),
    "accounts.page": chosen("accounts.page"),
    "leaderboard.page": chosen("leaderboard.page"),
    agent: name,
  });
}

async function chosenDesk() {
  if (!listed || Date.now() - listed.at > (first ? LIST_DESKS_MS : 0)) {
    listed = { ...(await request("v1/desks")), at: Date.now() };
  }
  const { desks, current } = listed;
  if (!chosen("desk")) choose({ desk: desks.includes(current) ? current : (desks[0] ?? current) });
  const names = [...new Set([...desks, chosen("desk")])];
  showScreen(true);
  return offer(
    byId("desk"),
    names.map((name) => [name]),
    chosen("desk"),
  );
}

/** Gives what the panels draw. `at` is null for the latest, and `ask` reads the audit trail. */
async function loadScene(desk, signal) {
  const ask = (route, options) => ofDesk(desk, `dashboard/${route}`, { signal, ...options });
  const pages = Object.entries(lists).map(([name, list]) => [name, list.paging()]);
  const query = { wanted: { agent: chosen("agent"), ...Object.fromEntries(pages) } };
  keepCommandLine((commandLine ??= await ask("command")));
  let at = chosenTime();
  let end = at && (await ask("end")).time;
  let moment;
  if (Date.parse(at) < Date.parse(end)) {
    const question = JSON.stringify([at, query]);
    if (past?.question !== question) {
      byId("panels").setAttribute("aria-busy", true);
      past = {
        question,
        moment: await ask("moment", { query: { ...query, at }, timeoutMs: PAST_TIMEOUT_MS }),
      };
    }
    moment = past.moment;
  } else {
    moment = await ask("moment", { query });
    [at, end] = [null, moment.time];
  }
  if (end) first ??= await ask("start");
  const { position } = moment;
  const askTrail = (route, { query, signal }) =>
    ask(route, { query: { position, ...query }, signal });
  return { desk, at, start: first?.time, end, moment, version: position, ask: askTrail };
}

function show(scene) {
  const { desk, at, start, end, moment } = scene;
  const isNew =
    !at && !moment.symbols.length && !(moment.time && (moment.knowledge.total || moment.agents));
  showTime(at, start, end);
  byId("simulated").hidden = !first?.simulated;
  byId("all-agents").hidden = !chosen("agent");
  byId("welcome").hidden = !isNew;
  byId("too-early").hidden = !at || Boolean(moment.time);
  byId("panels").hidden = !moment.time && !moment.agents && !moment.halt;
  byId("panels").classList.toggle("undated", !moment.time);
  byId("panels").setAttribute("aria-busy", false);
  draw(byId("welcome"), welcomeView, desk);
  for (const place of document.querySelectorAll(".whose"))
    draw(place, clipped, moment.chosen ?? "all agents");
  for (const panel of moment.time ? [...ofState, ...ofTrail] : ofState) panel.update(scene);
  if (awaitedAgent && awaitedAgent === moment.chosen) {
    awaitedAgent = null;
    byId("agent").focus({ preventScroll: true });
    const fits = byId("agent").offsetHeight < innerHeight / 2;
    byId("agent").scrollIntoView({ block: fits ? "nearest" : "start" });
  }
}

byId("desk").addEventListener("change", ({ target }) => {
  location.hash = new URLSearchParams({ desk: target.value });
});
byId("all-agents").addEventListener("click", () => chooseAgent(null));

startSession();
poll(POLL_MS, {
  load: async (signal) => loadScene(await chosenDesk(), signal),
  show,
  forget: () => (listed = null),
});
