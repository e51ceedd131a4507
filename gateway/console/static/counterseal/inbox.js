// Conveniences only: every page works without this file.
"use strict";

// j and k walk a list. Esc leaves a text field, so that the other keys work again.
document.addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (typing && event.key === "Escape") typing.blur();
  const step = { j: 1, k: -1 }[event.key];
  if (!step || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (localStorage.getItem("shortcuts") === "off") return;
  const rows = [...document.querySelectorAll("[data-row]")];
  rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
});

const shortcuts = document.getElementById("shortcuts-on");
if (shortcuts) {
  shortcuts.checked = localStorage.getItem("shortcuts") !== "off";
  shortcuts.addEventListener("change", () => localStorage.setItem("shortcuts", shortcuts.checked ? "on" : "off"));
}

// A comment outlives a new version of the request and a fresh sign-in, in this tab only.
const comment = document.querySelector("[data-draft]");
if (comment) {
  const draft = JSON.parse(sessionStorage.getItem("draft"));
  if (draft?.on === comment.dataset.draft) comment.value ||= draft.text;
  comment.addEventListener("input", () => {
    sessionStorage.setItem("draft", JSON.stringify({ on: comment.dataset.draft, text: comment.value }));
  });
} else if (document.getElementById("follow")) {
  sessionStorage.removeItem("draft");
}

const all = document.getElementById("tick-all");
if (all) {
  const boxes = [...document.querySelectorAll("[name=chosen]")];
  const tally = () => {
    const ticked = boxes.filter((box) => box.checked).length;
    all.checked = ticked === boxes.length;
    document.getElementById("ticked").textContent = `(${ticked})`;
  };
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  document.addEventListener("change", tally);
  tally();
}
