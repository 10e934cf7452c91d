// Finds elements, and changes a part of the page without disturbing its reader.

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export const all = (selector) => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(selector))];

/**
 * An element of the shell, which is always there.
 * @param {string} selector
 */
export const the = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** The reader and the script own these attributes once an element is on the page. */
const kept = new Set(["open", "hidden", "aria-busy"]);

/**
 * Gives a parent the children of a fresh one. Nodes that are still there stay,
 * and with them the focus, the selection, open folds and a half-written answer.
 * @param {Element} parent
 * @param {ParentNode} fresh
 */
export function morph(parent, fresh) {
  const wanted = [...fresh.childNodes];
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const name = identity(node);
    if (!spare.get(name)?.push(node)) spare.set(name, [node]);
  }
  const nodes = wanted.map((want) => {
    const old = spare.get(identity(want))?.shift();
    if (old) update(old, want);
    return old ?? want;
  });
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  place(parent, nodes);
}

/**
 * Moving an element would take its focus away, so text is put around those that are in order.
 * @param {Element} parent
 * @param {ChildNode[]} nodes
 */
function place(parent, nodes) {
  let at = parent.firstChild;
  for (const node of nodes) {
    while (at instanceof Text && at !== node && node instanceof Element) {
      const early = at;
      at = at.nextSibling;
      early.remove();
    }
    if (at === node) at = at.nextSibling;
    else parent.insertBefore(node, at);
  }
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return [node.nodeName, node.id, node.getAttribute("data-view")].join(" ");
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-view")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (kept.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  morph(old, fresh);
}
