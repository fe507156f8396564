// Builds elements: `p({ class: "muted" }, "text", child)`. A string only ever becomes a text node or an attribute.

export const html = builders("http://www.w3.org/1999/xhtml");
export const svg = builders("http://www.w3.org/2000/svg");

/**
 * Replace an element's children. Arrays are flattened, and `false`, `null` and `undefined` are left out.
 * A child that stays is not touched, so it keeps its focus, its selection and its open menu.
 */
export function fill(element, ...children) {
  const present = children.flat(Infinity).filter(isPresent);
  const nodes = new Set(present.map((child) => (child instanceof Node ? child : new Text(child))));
  for (const old of [...element.childNodes]) if (!nodes.has(old)) old.remove();
  let next = element.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else element.insertBefore(node, next);
  }
  return element;
}

function builders(namespace) {
  return new Proxy({}, { get: (_, tag) => build.bind(null, namespace, tag) });
}

function build(namespace, tag, ...children) {
  const element = document.createElementNS(namespace, tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function isPresent(value) {
  return value !== false && value !== null && value !== undefined;
}
