// Conveniences only: every page works without this file.
"use strict";

document.documentElement.classList.add("js");

// The server reads and writes times in this zone from the next request on.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const secure = location.protocol === "https:" ? "; secure" : "";
document.cookie = `zone=${zone}; path=/; max-age=31536000; samesite=lax${secure}`;

// A reload, Back or a bookmark stays in this page's workspace, whatever other tabs do.
const workspace = document.getElementById("workspace");
const here = new URL(location);
if (workspace && here.searchParams.get("workspace") !== workspace.dataset.name) {
  here.searchParams.set("workspace", workspace.dataset.name);
  history.replaceState(history.state, "", here);
}

// [data-reopens] is on an answer to a form that has saved nothing. Back or a reload then opens
// the form again, where the browser would show its own error page.
if (document.querySelector("[data-reopens]")) history.replaceState(history.state, "", location.href);

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

function showTimes() {
  const language = document.documentElement.lang;
  const locale = navigator.languages.find((each) => each.startsWith(language)) ?? language;
  const relative = new Intl.RelativeTimeFormat(locale, { style: "short", numeric: "auto" });
  const exact = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "long" });
  const brief = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
  for (const element of document.querySelectorAll("time[data-show]")) {
    const moment = new Date(element.dateTime);
    element.title = exact.format(moment);
    if (element.dataset.show === "relative") {
      const seconds = (moment - Date.now()) / 1000;
      const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? ["second", 0];
      element.textContent = relative.format(size && Math.round(seconds / size), unit);
    } else {
      element.textContent = (element.dataset.show === "exact" ? exact : brief).format(moment);
    }
  }
}
showTimes();
setInterval(showTimes, 30000);
document.addEventListener("htmx:afterSettle", showTimes);

const title = document.title;
function showCount() {
  const count = document.getElementById("count-inbox")?.textContent;
  document.title = count ? `(${count}) ${title}` : title;
}
showCount();
document.addEventListener("htmx:afterSettle", showCount);

// A page that has stopped following must not pass for a current one.
document.addEventListener("htmx:afterRequest", ({ detail: { xhr } }) => {
  document.getElementById("offline").hidden = xhr.status > 0 && xhr.status < 500;
});

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.querySelector(button.dataset.copy);
  if (!navigator.clipboard) return getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.value ?? source.textContent);
  const label = button.textContent;
  button.textContent = document.body.dataset.copied;
  setTimeout(() => (button.textContent = label), 1500);
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(`${question}\n\n${workspace?.textContent ?? ""}`.trim())) event.preventDefault();
});

// data-key="x": the key follows a link. Anything else is only focused, so that a stray
// keystroke never decides.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.closest("input:not([type=checkbox]), textarea, select")) return;
  if (localStorage.getItem("shortcuts") === "off" && event.key !== "?") return;
  const element = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!element) return;
  event.preventDefault();
  if (element.matches("a, [type=button]")) element.click();
  else element.focus();
});

// A reloaded form gets its first answer again, which may no longer hold.
const repeated = document.querySelector("#repeated[data-note]");
if (repeated && performance.getEntriesByType("navigation")[0]?.type !== "navigate") {
  repeated.textContent = repeated.dataset.note;
  repeated.hidden = false;
}
