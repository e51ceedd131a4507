// What a person changes in a form[data-draft="name"] outlives Back, a filter and a fresh sign-in,
// in this tab only, until the form has done its work. Every page works without this file.
//
//   [data-secret]     is never kept, nor is a password or a file
//   [data-basis]      says which state the changes were made to, and is kept with them
//   [data-tick]       is kept by inbox.js instead
//   form[data-quiet]  holds no saved state, so restored changes need no notice
//   form[data-reset]  was answered with the saved state, so its draft is over
"use strict";

document.addEventListener("DOMContentLoaded", () => {
  const owner = document.querySelector("[data-owner]")?.dataset.owner;
  const keyOf = (form) => `draft ${owner} ${form.dataset.draft}`;
  const read = (key) => JSON.parse(sessionStorage.getItem(key));
  const write = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));

  const isBox = (field) => field.type === "checkbox" || field.type === "radio";
  const nameOf = (field) => (isBox(field) ? `${field.name} ${field.value}` : field.name);
  const valueOf = (field) => (isBox(field) && !field.checked ? null : field.value);
  const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.matches(
    ":is(input, textarea, select):not([type=hidden], [type=password], [type=file], [data-secret], [data-tick]), [data-basis]",
  ));

  // The drafts of the forms that led here. A page that asks for more keeps them on their way.
  const sent = read("drafts sent") ?? [];
  sessionStorage.removeItem("drafts sent");
  const redirected = performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
  const asksForMore = !redirected && document.querySelector("main form[method=post]");
  const turnedDown = location.pathname.startsWith("/accounts/") ||
    (document.querySelector("main > .notice:is(.error, .warning)") && !document.querySelector("main > .notice.success"));
  if (!asksForMore && !turnedDown) sent.forEach((key) => sessionStorage.removeItem(key));

  document.addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
    if (form.getAttribute("action")?.startsWith("/accounts/logout/")) return sessionStorage.clear();
    if (defaultPrevented || (submitter?.formMethod || form.getAttribute("method")) !== "post") return;
    write("drafts sent", [...(asksForMore ? sent : []), ...(form.dataset.draft ? [keyOf(form)] : [])]);
  });

  for (const form of document.querySelectorAll("form[data-draft]")) {
    const key = keyOf(form);
    const fields = fieldsOf(form);
    const shown = new Map(fields.map((field) => [field, valueOf(field)]));
    if (form.matches("[data-reset]")) sessionStorage.removeItem(key);
    const draft = read(key) ?? {};
    const drafted = (field) => Object.hasOwn(draft, nameOf(field));
    const keep = (wanted) => {
      for (const field of fields.filter(wanted)) draft[nameOf(field)] = valueOf(field);
      write(key, draft);
    };

    if (asksForMore && sent.includes(key)) {
      // The server has just answered this form, and its values are the newer.
      keep(drafted);
    } else {
      const differing = fields.filter((field) => drafted(field) && draft[nameOf(field)] !== valueOf(field));
      if (differing.some((field) => !field.matches("[data-basis]"))) {
        for (const field of differing) {
          if (isBox(field)) field.checked = draft[nameOf(field)] === field.value;
          else field.value = draft[nameOf(field)];
          field.dispatchEvent(new Event("input", { bubbles: true }));
        }
        if (!form.matches("[data-quiet]")) form.prepend(document.getElementById("draft-notice").content.cloneNode(true));
      }
    }

    const changed = (field) => drafted(field) || field.matches("[data-basis]") || valueOf(field) !== shown.get(field);
    for (const event of ["input", "change"]) form.addEventListener(event, () => keep(changed));
    form.addEventListener("click", ({ target }) => {
      if (!target.matches("[data-discard]")) return;
      sessionStorage.removeItem(key);
      if (target.matches("button")) location.replace(location.pathname + location.search);
    });
  }
});
