// Line numbers for the configuration, and links to a line. The editor works without them.
"use strict";

const source = document.getElementById("source");
if (source) {
  const gutter = document.querySelector(".gutter");
  const follow = () => (gutter.scrollTop = source.scrollTop);
  const number = () => {
    gutter.textContent = source.value.split("\n").map((_, index) => index + 1).join("\n");
    follow();
  };
  source.addEventListener("input", number);
  source.addEventListener("scroll", follow);
  number();

  for (const link of document.querySelectorAll("[data-line]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const lines = source.value.split("\n");
      const index = Math.min(link.dataset.line, lines.length) - 1;
      const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
      source.focus();
      source.setSelectionRange(start, start + lines[index].length);
      source.scrollTop = (index - 4) * parseFloat(getComputedStyle(source).lineHeight);
    });
  }
}
