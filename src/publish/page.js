"use strict";

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const count = /** @type {HTMLElement} */ (document.getElementById("count"));
const total = count.textContent;
const skills = [...document.querySelectorAll("article")].map((article) => ({
  article,
  text: (article.firstElementChild?.textContent ?? "").toLowerCase(),
}));

/** Shows only the skills that have every word of the search. */
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const { article, text } of skills) {
    article.hidden = !words.every((word) => text.includes(word));
    shown += article.hidden ? 0 : 1;
  }
  count.textContent = words.length ? `${shown} of ${total}` : total;
}

search.hidden = false;
search.addEventListener("input", filter);

// A link to another skill has to show it, even if the search hides it.
addEventListener("hashchange", () => {
  search.value = "";
  filter();
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
});

const site = document.querySelector(".site");
if (site && location.protocol.startsWith("http")) {
  site.textContent = new URL(".", location.href).href.replace(/\/$/, "");
}
