// Reading the site's pages from script, and going to one without losing the scripts that are loaded.

import { BACKGROUND } from "./api.js";

let shown = location.pathname;

/** Resolves to the page's document, or to null if the server is down or failing. */
export async function readPage(address) {
  const response = await fetch(address, { headers: BACKGROUND }).catch(() => null);
  if (!response || response.status >= 500) return null;
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** For a page that needs no script or style that this one lacks. */
export async function showInPlace(address) {
  const page = await readPage(address);
  if (!page?.querySelector(".shell")) return location.assign(address);
  history.pushState(null, "", address);
  [shown, document.title] = [location.pathname, page.title];
  document.querySelector(".shell").replaceWith(page.querySelector(".shell"));
  scrollTo(0, 0);
  return document.getElementById("content").focus({ preventScroll: true });
}

addEventListener("popstate", () => location.pathname === shown || location.reload());
