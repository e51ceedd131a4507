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

const all = document.getElementById("tick-all");
if (all) {
  const boxes = [...document.querySelectorAll("[name=chosen]")];
  // A tick belongs to its request, in whichever batch it is shown, and lapses if the request changes
  // or gains a warning. What was once shown unticked stays so until the person ticks it.
  const { owner } = document.querySelector("[data-owner]").dataset;
  const keyOf = (box) => `tick ${owner} ${box.dataset.tick}`;
  const asShown = (box) => (box.matches("[data-warned]") ? `${box.value} warned` : box.value);
  const keep = (box) => sessionStorage.setItem(keyOf(box), box.checked ? asShown(box) : "");
  const restore = () => {
    for (const box of boxes) {
      const kept = sessionStorage.getItem(keyOf(box));
      box.checked = kept === null ? box.matches("[data-routine], [checked]") : kept.startsWith(asShown(box));
      if (!box.checked) keep(box);
    }
    tally();
  };
  const tally = () => {
    const ticked = boxes.filter((box) => box.checked);
    all.checked = ticked.length === boxes.length;
    document.getElementById("ticked").textContent = `(${ticked.length})`;
    for (const badge of document.querySelectorAll("[data-total]")) {
      const { total: currency, digits, words } = badge.dataset;
      const minor = ticked.reduce((sum, { dataset: row }) => sum + BigInt(row.currency === currency ? row.minor : 0), 0n);
      const style = { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits };
      const total = new Intl.NumberFormat(document.documentElement.lang, style).format(`${minor}e-${digits}`);
      badge.textContent = words.replace("{total}", () => total);
    }
  };
  all.addEventListener("input", () => {
    for (const box of boxes) box.checked = all.checked;
    boxes.forEach(keep);
  });
  for (const box of boxes) box.addEventListener("input", () => keep(box));
  document.addEventListener("input", tally);
  // The browser may put its own ticks back after this file has run.
  addEventListener("pageshow", () => setTimeout(restore));
  restore();
}
