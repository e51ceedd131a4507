// button[data-sign] holds a challenge. Pressing it asks the passkey, then sends the form with the answer.
//
//   [data-at-once]   is pressed as the page opens, where the browser allows that
//   [data-optional]  is sent without a signature once the passkey has failed, to be offered another way
"use strict";

(() => {
  const button = document.querySelector("button[data-sign]");
  const failure = document.getElementById("not-signed");
  if (!button) return;
  const { ticket, publicKey } = JSON.parse(button.dataset.sign);
  // The server gives a statement 15 minutes. After that the form goes unsigned, and gets a new one.
  const freshUntil = Date.now() + 12 * 60 * 1000;
  let state = "ready";

  function send(name, value) {
    const field = Object.assign(document.createElement("input"), { type: "hidden", name, value });
    button.form.append(field);
    button.form.requestSubmit(button);
    field.remove();
  }

  // Nothing may be awaited before the passkey is asked: Safari would no longer count the tap.
  async function sign({ tapped }) {
    state = "asking";
    failure.hidden = true;
    try {
      const credential = await webauthnJSON.get({ publicKey });
      send("signature", JSON.stringify({ ticket, credential }));
      // A second tap on its way out must not ask again. If the page stays, a later one may.
      setTimeout(() => (state = "ready"), 3000);
    } catch {
      state = "failed";
      failure.hidden = !tapped;
    }
  }

  button.addEventListener("click", (event) => {
    if (Date.now() > freshUntil) return;
    event.preventDefault();
    if (state === "failed" && button.matches("[data-optional]")) send("unsigned", "yes");
    else if (state === "ready" || state === "failed") sign({ tapped: true });
  });

  const opened = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (opened && button.matches("[data-at-once]")) sign({ tapped: false });
})();
