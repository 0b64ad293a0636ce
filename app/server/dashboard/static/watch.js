// Puts the spectators' page together from the dashboard's parts, over the public routes.

import { explain, explanationDialog } from "./dialog/explanation.js";
import { chosen } from "./lib/address.js";
import { byId } from "./lib/dom.js";
import { poll } from "./lib/polling.js";
import { ofDesk, request } from "./lib/server.js";
import { leaderboardPanel } from "./panels/leaderboard.js";
import { pointsPanel } from "./panels/points.js";
import { postsPanel } from "./panels/posts.js";
import { showScreen, startSession } from "./session.js";

const POLL_MS = 5000;

const leaderboard = leaderboardPanel(byId("leaderboard"));
const panels = [
  leaderboard,
  postsPanel(byId("posts"), explain),
  pointsPanel(byId("points"), explain),
  explanationDialog(byId("explanation")),
];
let desk;
let round = 0;

/** Asks a public route for what a panel would ask of the dashboard's own. */
function ask(route, { query: { paging, only, id }, signal }) {
  const name = route === "explanation" ? "post" : route;
  return ofDesk(desk, `public/${name}`, { query: { ...paging, only, id }, signal });
}

async function load(signal) {
  // The owner's token has no desk of its own, and shows what a spectator would see.
  desk ??=
    (await request("v1/whoami")).desk ?? chosen("desk") ?? (await request("v1/desks")).current;
  const ranks = await ask("leaderboard", { query: { paging: leaderboard.paging() }, signal });
  return { ask, version: (round += 1), moment: { leaderboard: ranks } };
}

function show(scene) {
  showScreen(true);
  byId("desk").textContent = desk;
  byId("simulated").hidden = !scene.moment.leaderboard.simulated;
  for (const panel of panels) panel.update(scene);
}

startSession();
poll(POLL_MS, { load, show, forget: () => (desk = null) });
