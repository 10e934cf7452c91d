// Sends forms to belay, and copies commands.
import { the } from "./dom.js";
import { ask } from "./server.js";
import { refresh } from "./views.js";

let fading = 0;

/**
 * @param {string} text
 * @param {boolean} [failed] A failure stays until the reader acts again.
 */
export function toast(text, failed = false) {
  const element = the("#toast");
  element.textContent = text;
  element.classList.toggle("failed", failed);
  clearTimeout(fading);
  if (text && !failed) fading = setTimeout(() => toast(""), 2000);
}

/**
 * Shows a dialog until one of its buttons or Escape closes it, and gives that button's value.
 * @param {string} selector
 * @returns {Promise<string>}
 */
export function converse(selector) {
  const dialog = /** @type {HTMLDialogElement} */ (the(selector));
  dialog.returnValue = "";
  dialog.onclick = ({ target }) => target instanceof HTMLButtonElement && dialog.close(target.value);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/**
 * A form's one named control is its answer: a number, a text, or a button that stands for its value, or else for true.
 * @param {HTMLFormElement} form
 */
function answerOf(form) {
  const control = form.querySelector("[name]");
  if (control instanceof HTMLInputElement) return { [control.name]: control.valueAsNumber };
  if (control instanceof HTMLTextAreaElement) return { [control.name]: control.value };
  return control instanceof HTMLButtonElement ? { [control.name]: control.value || true } : {};
}

/** @param {HTMLFormElement} form */
export async function send(form) {
  const path = `/api/${form.dataset.post}`;
  if (form.ariaBusy || ("confirm" in form.dataset && !(await converse("#confirm")))) return;
  toast("");
  form.ariaBusy = "true";
  const reply = await ask(path, { method: "POST", body: JSON.stringify(answerOf(form)) });
  if (reply && reply.status !== 200) toast(JSON.parse(reply.body).error, true);
  await refresh(true);
  form.ariaBusy = null;
  if (!form.isConnected) the("main").focus({ preventScroll: true });
}

/** @param {string} text */
export function copy(text) {
  navigator.clipboard.writeText(text).then(
    () => toast("Copied"),
    () => toast(`The browser would not copy this: ${text}`, true),
  );
}
