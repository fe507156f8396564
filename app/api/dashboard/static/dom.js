// Builds elements: `p({ class: "muted" }, "text", child)`. A string only ever becomes a text node or an attribute.

export const html = builders("http://www.w3.org/1999/xhtml");
export const svg = builders("http://www.w3.org/2000/svg");

/** Replace an element's children. Arrays are flattened, and `false`, `null` and `undefined` are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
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
