// Wires the page together. The server renders all that comes from the ledger; these scripts never build markup.
import { converse, copy, send, toast } from "./actions.js";
import { tick } from "./clock.js";
import { the } from "./dom.js";
import { applyTheme, press, switchTheme } from "./keys.js";
import { arrange, filter, route } from "./route.js";
import { refresh } from "./views.js";

const list = the("#list");
Object.assign(list.dataset, { view: "list", every: 1000 });

addEventListener("hashchange", () => {
  toast("");
  route();
});
addEventListener("resize", arrange);
filter.addEventListener("input", arrange);
document.addEventListener("keydown", press);
document.addEventListener("visibilitychange", () => refresh(true));
document.addEventListener("toggle", () => refresh(), { capture: true });
document.addEventListener("shown", () => {
  tick();
  arrange();
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) void send(event.target);
});
document.addEventListener("click", ({ target }) => {
  const { copy: command, more } = (target instanceof Element && target.closest("button")?.dataset) || {};
  if (command) copy(command);
  if (more) {
    list.dataset.view = `list?limit=${more}`;
    void refresh();
  }
});
the("#theme").addEventListener("click", switchTheme);
the("#help").addEventListener("click", () => converse("#keys"));
the("#skip").addEventListener("click", () => the("main").focus());
the("#toast").addEventListener("click", () => toast(""));

applyTheme();
route();
setInterval(refresh, 250);
setInterval(tick, 1000);
