// Requests with the owner's token, which is kept for this tab only.

const TIMEOUT_MS = 30_000;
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

export async function request(path, { query = {}, body, signal, timeoutMs = TIMEOUT_MS } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  if (/[^ -~]/.test(token)) throw new Failure(401, "A token holds only plain letters and signs.");
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  let response, text;
  try {
    response = await fetch(`v1/${path}?${new URLSearchParams(given)}`, {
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

export const ofDesk = (desk, path, options) =>
  request(`desks/${encodeURIComponent(desk)}/${path}`, options);
