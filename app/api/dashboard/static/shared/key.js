// The admin's or the merchandiser's key: asked for when the API wants one, and kept until the tab closes.

import { agreesToLeave } from "./leaving.js";

const NAME = "rather-key";

const [main, form, refusal, forget] = ["main", "#key-form", "#key-refusal", "#forget-key"].map((selector) =>
  document.querySelector(selector),
);

export function currentKey() {
  return sessionStorage.getItem(NAME);
}

/** Shows the form in place of the page. All who wait are answered by the one key. */
export function askForKey(reason) {
  refusal.textContent = reason;
  refusal.hidden = !reason;
  showForm(true);
  form.key.focus();
  return new Promise((resolve) => form.addEventListener("submit", resolve, { once: true }));
}

function showForm(shown) {
  form.hidden = !shown;
  main.hidden = shown;
  forget.hidden = shown || !currentKey();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(NAME, form.key.value);
  form.reset();
  showForm(false);
});

forget.addEventListener("click", async () => {
  if (!(await agreesToLeave())) return;
  sessionStorage.removeItem(NAME);
  location.reload();
});

showForm(false);
