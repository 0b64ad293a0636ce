// Signs the reader in and out.

import { choose, chosen } from "./lib/address.js";
import { byId, html } from "./lib/dom.js";
import { dropToken, hasToken, keepToken, request } from "./lib/server.js";

const REFUSALS = {
  401: "This token is wrong or revoked.",
  403: byId("sign-in").dataset.forbidden,
};

export const isRefusal = (failure) => failure.status in REFUSALS;

export function showScreen(isSignedIn) {
  byId("sign-in").hidden = isSignedIn;
  for (const id of ["desk-view", "account-controls"]) byId(id).hidden = !isSignedIn;
}

export async function askForToken(failure) {
  dropToken();
  showScreen(false);
  byId("time")?.setAttribute("hidden", "");
  byId("explanation").close();
  byId("sign-in-error").textContent = REFUSALS[failure?.status] ?? "";
  byId("token").focus();
  if (!byId("token-help")) return;
  const { command } = await request("sign-in").catch(() => ({}));
  if (command === undefined) return;
  byId("token-help").replaceChildren(
    ...(command
      ? ["On the server's machine, this prints it:", html("pre", command)]
      : ["It is the one that the server was given as HOTSTOVE_TOKEN."]),
  );
}

export function startSession() {
  if (chosen("token")) keepToken(chosen("token"));
  choose({ token: null });
  byId("sign-in").addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(byId("token").value.trim());
    event.target.reset();
    choose({});
  });
  byId("sign-out").addEventListener("click", () => {
    dropToken();
    location.replace(location.pathname); // A new page holds nothing of the desk.
  });
  if (!hasToken()) askForToken();
}
