// Fills each element that has a data-view with that view's markup. One that
// also has data-every, in milliseconds, is kept fresh; the others load once, when they first show.
import { all, morph } from "./dom.js";
import { ask } from "./server.js";

/** @typedef {{view: string, tag: string, due: number, asked: number}} Progress */
/** @type {WeakMap<HTMLElement, Progress>} */
const progress = new WeakMap();

/** A tab in the background looks this seldom, which is enough for the count in its title. */
const backgroundPause = 10_000;

/**
 * Loads what is due. With now set, all that is kept fresh is due.
 * @param {boolean} [now]
 */
export function refresh(now = false) {
  return Promise.all(all("[data-view]").map((element) => load(element, now)));
}

/**
 * @param {HTMLElement} element
 * @param {boolean} now
 */
async function load(element, now) {
  const { view = "", every } = element.dataset;
  let state = progress.get(element);
  if (state?.view !== view) progress.set(element, (state = { view, tag: "", due: 0, asked: 0 }));
  if (Date.now() < state.due && !(now && every)) return;
  if (!every && !element.checkVisibility()) return;

  const asked = ++state.asked;
  state.due = Infinity;
  const reply = await ask(`/view/${view}`, { headers: { "If-None-Match": state.tag } });
  if (progress.get(element) !== state || state.asked !== asked) return;
  if (every || !reply) state.due = Date.now() + (document.hidden || !reply ? backgroundPause : Number(every));
  if (!reply || reply.status === 304) return;

  state.tag = reply.tag;
  const fresh = document.createElement("template");
  fresh.innerHTML = reply.body;
  morph(element, fresh.content);
  element.dispatchEvent(new Event("shown", { bubbles: true }));
  await refresh();
}
