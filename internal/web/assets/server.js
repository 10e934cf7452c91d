// Talks to belay. The token lives in localStorage, which, unlike a cookie, no other port can see.
import { the } from "./dom.js";

/** Takes the token out of a link that has one, so that the address can be shown and shared. */
export function adoptToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
}

/**
 * Sends a request, and shows whether belay is there and knows the token. It gives nothing if not.
 * @param {string} path
 * @param {{method?: string, body?: string, headers?: Record<string, string>}} request
 */
export async function ask(path, request) {
  const headers = { ...request.headers, Authorization: `Bearer ${localStorage.getItem("token")}` };
  try {
    const response = await fetch(path, { ...request, headers });
    const body = await response.text();
    const locked = response.status === 401;
    the("#offline").hidden = true;
    the("#locked").hidden = !locked;
    document.body.classList.toggle("locked", locked);
    return locked ? undefined : { status: response.status, tag: response.headers.get("ETag") ?? "", body };
  } catch {
    the("#offline").hidden = false;
    return undefined;
  }
}
