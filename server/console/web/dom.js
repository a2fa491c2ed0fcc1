// Building and updating elements. Strings only become text nodes or attribute values, never markup.

export const $ = (selector, root = document) => root.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Makes `parent` hold `children`, and touches only what differs, so that focus, selection and
// scrolling survive. Elements that come and go among their siblings need a `data-key`.
export function show(parent, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : document.createTextNode(child),
  );
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(keyOf(node))) spare.set(keyOf(node), []);
    spare.get(keyOf(node)).push(node);
  }
  const nodes = wanted.map((node) => mend(spare.get(keyOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

function mend(old, fresh) {
  if (!old) return fresh;
  if (old.isEqualNode(fresh)) return old;
  if (old instanceof Text) {
    old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, ...fresh.childNodes);
  return old;
}

// Whether the user is pointing at `element`, or has the keyboard or a selection in it.
export function isInUse(element) {
  const selection = getSelection();
  const touch = matchMedia("(pointer: coarse)").matches; // :hover sticks after a tap
  return (
    (element.matches(":hover") && !touch) ||
    element.matches(":has(:focus-visible)") ||
    (!selection.isCollapsed && element.contains(selection.anchorNode))
  );
}
