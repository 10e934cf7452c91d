// Shows what the address names, and keeps the list of runs in step with it.
import { all, the } from "./dom.js";
import { adoptToken } from "./server.js";
import { refresh } from "./views.js";

/** How often each section is looked at again, in milliseconds. */
const paces = new Map([["runs", 700], ["engines", 10_000], ["spend", 10_000], ["bench", 5000]]);

export const filter = /** @type {HTMLInputElement} */ (the("#filter"));

/** The links of the runs that the filter lets through. */
export const listed = () => /** @type {HTMLAnchorElement[]} */ (all("#list li:not([hidden]) a"));

export function route() {
  adoptToken();
  const [, section = "runs", id] = /^#\/(runs(?=\/)|engines$|spend$|bench)(?:\/([\w-]+))?$/.exec(location.hash) ?? [];
  const content = the("#content");
  const home = section === "runs" && !id;
  document.body.dataset.section = home ? "home" : section;
  for (const link of all(".bar nav a")) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  if (home) {
    delete content.dataset.view;
    content.replaceChildren();
  } else {
    Object.assign(content.dataset, { view: id ? `${section}/${id}` : section, every: paces.get(section) });
  }
  the("main").scrollTop = 0;
  void refresh(true);
  arrange();
}

/** Applies the filter, marks the run on show, and counts the open gates. */
export function arrange() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const rows = all("#list li");
  for (const row of rows) row.hidden = !words.every((word) => row.dataset.words?.toLowerCase().includes(word));
  const shown = all("#head")[0]?.dataset.run;
  for (const link of listed()) link.ariaCurrent = link.hash === location.hash || link.hash === `#/runs/${shown}` ? "true" : null;
  the("#no-match").hidden = rows.length === 0 || listed().length > 0;

  const count = all("[data-waiting]")[0]?.dataset.waiting;
  const waiting = count === "0" ? "" : (count ?? "");
  the("#waiting").textContent = waiting;
  const heading = all("#content h1")[0]?.textContent;
  document.title = `${waiting && `(${waiting}) `}${heading ? `${heading} · ` : ""}belay`;

  // With room for both panes, the home page is the run that matters most.
  const home = document.body.dataset.section === "home";
  the("#welcome").hidden = !home || count === undefined || rows.length > 0;
  document.body.classList.toggle("empty", !the("#welcome").hidden);
  if (home && listed()[0] && the("main").checkVisibility()) location.replace(listed()[0].hash);
}
