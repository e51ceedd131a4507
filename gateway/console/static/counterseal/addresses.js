// A long address or path breaks before a dot, a slash or an @, and not inside a word. The next
// line then starts with that sign, and the text itself stays as it is for copying and searching.
"use strict";

function allowBreaks() {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const found = [];
  // Within limits: a page can hold megabytes of someone's file.
  while (found.length < 1000 && texts.nextNode()) {
    const text = texts.currentNode;
    if (text.length < 2000 && /\S{12}/.test(text.data) && !text.parentElement.closest("textarea, select, svg")) found.push(text);
  }
  for (const text of found) {
    const places = [...text.data.matchAll(/\S{12,}/g)].flatMap((run) =>
      [...run[0].matchAll(/(?<=[\p{L}\p{N}])(?:[@/:&=]|\.(?=\p{L})|(?<=\p{L}{4})_)(?=\S)/gu)].map((sign) => run.index + sign.index));
    for (const place of places.reverse()) text.splitText(place).before(document.createElement("wbr"));
  }
}
allowBreaks();
document.addEventListener("htmx:afterSettle", allowBreaks);
