// The address holds all that a visitor has chosen, as in #users?id=ana&type=purchase. So Back, reload and links work.

export function address(page, parameters = {}) {
  const query = `${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;
  return query ? `#${page}?${query}` : `#${page}`;
}

export function currentPage() {
  return location.hash.slice(1).split("?")[0] || "overview";
}

export function currentParameters() {
  return Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
}

/** Notes a choice made within the page, which stays as it is. An empty value removes its parameter. */
export function remember(changes) {
  history.replaceState(history.state, "", address(currentPage(), { ...currentParameters(), ...changes }));
}

/** Opens a page. If it is open already, it loads afresh. */
export function go(hash) {
  if (hash !== location.hash) return location.assign(hash);
  history.replaceState(null, ""); // Forgets how far the page was scrolled.
  dispatchEvent(new HashChangeEvent("hashchange"));
}
