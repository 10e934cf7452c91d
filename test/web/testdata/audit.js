// Lists what a reader would trip on: a pane that scrolls sideways, a control
// with no name, an id used twice, and text under WCAG's contrast of 4.5.
(() => {
  /** @type {Set<string>} */
  const faults = new Set();
  const paint = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));

  /** @param {string[]} layers Colours, the lowest first. */
  function luminance(layers) {
    for (const colour of layers) {
      paint.fillStyle = colour;
      paint.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }

  /**
   * @param {Element | null} e
   * @returns {string[]}
   */
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);

  for (const e of document.querySelectorAll("html, body *")) {
    if (!(e instanceof HTMLElement) || !e.checkVisibility()) continue;
    const name = e.outerHTML.slice(0, 90);
    if (e.matches("html, main, .side, .ladder, .checks, .file, .bar") && e.scrollWidth > e.clientWidth + 1) faults.add(`too wide: ${name}`);
    if (e.id && document.querySelectorAll(`[id="${e.id}"]`).length > 1) faults.add(`id used twice: ${name}`);
    const labelled = e.ariaLabel || e.innerText || /** @type {HTMLInputElement} */ (e).labels?.length;
    if (e.matches("a, button, input, textarea, summary, progress") && !labelled) faults.add(`no name: ${name}`);
    if (![...e.childNodes].some((n) => n instanceof Text && n.data.trim())) continue;
    const [dark, light] = [luminance(behind(e)), luminance([getComputedStyle(e).color])].toSorted((a, b) => a - b);
    const contrast = (light + 0.05) / (dark + 0.05);
    if (contrast < 4.5) faults.add(`contrast ${contrast.toFixed(1)}: ${name}`);
  }
  return [...faults];
})();
