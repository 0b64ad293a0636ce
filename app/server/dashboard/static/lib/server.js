// Sends requests with the reader's token, which is kept for this tab only.

import { keepLabels } from "./coins.js";

const TIMEOUT_MS = 60_000;
const TOKEN = "hotstove-token";

/** `status` is 0 when there was no answer. */
export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN));
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);
export const dropToken = () => sessionStorage.removeItem(TOKEN);

/** A list repeats its name, an object goes as JSON, and an empty value is left out. */
const parameters = (query) =>
  new URLSearchParams(
    Object.entries(query).flatMap(([name, values]) =>
      [values]
        .flat()
        .filter((value) => value != null && value !== "")
        .map((value) => [name, typeof value === "object" ? JSON.stringify(value) : value]),
    ),
  );

export async function request(path, { query = {}, body, signal, timeoutMs = TIMEOUT_MS } = {}) {
  const token = sessionStorage.getItem(TOKEN) ?? "";
  if (/[^ -~]/.test(token)) throw new Failure(401, "A token holds only plain letters and signs.");
  let response, text;
  try {
    response = await fetch(`${path}?${parameters(query)}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), signal].filter(Boolean)),
    });
    text = await response.text();
  } catch {
    throw new Failure(0, "The server does not answer.");
  }
  if (response.ok) return JSON.parse(text);
  const isJson = response.headers.get("Content-Type")?.includes("json");
  throw new Failure(
    response.status,
    isJson ? JSON.parse(text).detail : `Status ${response.status}.`,
  );
}

export async function ofDesk(desk, path, options) {
  // A browser resolves these as folders, however they are encoded.
  if (desk === "." || desk === "..")
    throw new Failure(404, `No address can name the desk "${desk}". Use the command line for it.`);
  const answer = await request(`v1/desks/${encodeURIComponent(desk)}/${path}`, options);
  keepLabels(answer.coins);
  return answer;
}
