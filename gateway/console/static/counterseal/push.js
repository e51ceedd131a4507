// Turning on push, keeping it with the person who is signed in, and the count on the icon.
"use strict";

(() => {
  const signedIn = "signedIn" in document.currentScript.dataset;
  const offer = document.getElementById("push");
  const inInbox = offer?.hasAttribute("data-dismissible");
  const dismissal = `no-push ${document.getElementById("rail")?.dataset.owner}`;
  const supported = isSecureContext && "serviceWorker" in navigator && "PushManager" in window && "Notification" in window;
  let subscription = null;
  let tapped = false;

  function show(state, reason) {
    if (!offer) return;
    for (const part of offer.querySelectorAll("[data-when]")) part.hidden = !part.dataset.when.split(" ").includes(state);
    const why = offer.querySelector("[data-reason]");
    why.textContent = reason ?? why.dataset.otherwise;
    // Unasked, the inbox speaks only of what someone can still do something about.
    const invites = ["off", "install", "insecure"].includes(state) && !localStorage.getItem(dismissal);
    offer.hidden = inInbox && !tapped && !invites;
  }

  function stateWithoutSubscription() {
    if (!isSecureContext) return "insecure";
    // Only Apple's phones and tablets have `standalone` and a touch screen.
    const apple = /iPhone|iPad/.test(navigator.userAgent) || ("standalone" in navigator && navigator.maxTouchPoints > 0);
    if (apple && !navigator.standalone) return "install";
    if (!supported) return "unsupported";
    return Notification.permission === "denied" ? "denied" : "off";
  }

  async function post(path, fields) {
    const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
    const options = { method: "POST", headers: { "X-CSRFToken": token }, body: new URLSearchParams(fields) };
    const response = await fetch(path, { ...options, redirect: "error", signal: AbortSignal.timeout(20000) });
    const answer = await response.json();
    if (!response.ok) throw Object.assign(new Error(), { reason: answer.reason });
    return answer;
  }

  const setBadge = (count) => navigator.setAppBadge?.(count).catch(() => {});
  const shownCount = () => document.getElementById("count-inbox")?.textContent;
  const registered = async () => (supported ? navigator.serviceWorker.getRegistration("/") : undefined);

  async function closeNotifications(registration, isOver) {
    for (const each of (await registration?.getNotifications()) ?? []) if (isOver(each)) each.close();
  }

  async function check() {
    const registration = await registered();
    subscription = (await registration?.pushManager.getSubscription()) ?? null;
    if (subscription) {
      const { device, waiting } = await post("/devices/check/", { endpoint: subscription.endpoint });
      if (device) return keepUp(registration, device, waiting);
      // It was removed, or was someone else's. This also drops what its push service still holds.
      await subscription.unsubscribe();
      await closeNotifications(registration, () => true);
      subscription = null;
    }
    if (shownCount() !== undefined) setBadge(parseInt(shownCount()) || 0);
    if (!tapped) show(stateWithoutSubscription());
  }

  async function keepUp(registration, device, waiting) {
    show("on");
    setBadge(Object.values(waiting).reduce((sum, count) => sum + count, 0));
    await closeNotifications(registration, ({ tag, data }) => {
      const [kind, workspace] = tag.split(":");
      const { pathname } = new URL(data.url);
      return kind === "requests" && (!waiting[workspace] || (pathname !== "/" && pathname === location.pathname));
    });
    // The list was made before this device was added or resumed.
    if (offer && !inInbox && !document.querySelector(`[data-device="${device}"][data-here]`)) location.reload();
  }

  async function subscribe() {
    await navigator.serviceWorker.register("/service-worker.js");
    const { pushManager } = await navigator.serviceWorker.ready;
    const key = atob(offer.dataset.publicKey.replaceAll("-", "+").replaceAll("_", "/"));
    const applicationServerKey = Uint8Array.from(key, (character) => character.charCodeAt(0));
    const made = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
    const { endpoint, keys } = made.toJSON();
    await post("/devices/subscribe/", { endpoint, ...keys });
    subscription = made;
  }

  // One step at a time in all tabs: a check during `subscribe` would end the new subscription.
  const inTurn = (step) => navigator.locks?.request("push", step) ?? step();
  // If it fails, the next page tries again.
  const checkInTurn = () => inTurn(check).catch(() => {});

  async function turnOn({ currentTarget: button }) {
    tapped = button.disabled = true;
    try {
      // First, since Safari asks only in direct answer to a tap.
      const permission = await Notification.requestPermission();
      if (permission !== "granted") return show(permission === "denied" ? "denied" : "off");
      await inTurn(subscribe);
      show("on");
      await checkInTurn();
    } catch (error) {
      show("failed", error.reason);
    } finally {
      button.disabled = false;
    }
  }

  if (!signedIn) {
    if (location.pathname !== "/accounts/login/") return;
    setBadge(0);
    registered().then((registration) => closeNotifications(registration, () => true)).catch(() => {});
    return;
  }

  offer?.querySelector("[data-turn-on]").addEventListener("click", turnOn);
  offer?.querySelector("[data-dismiss]")?.addEventListener("click", () => {
    localStorage.setItem(dismissal, "yes");
    offer.hidden = true;
  });
  // Without permission there is no subscription, so the page need not move once that is known.
  if (!supported || Notification.permission !== "granted") show(stateWithoutSubscription());
  if (offer && supported) navigator.serviceWorker.register("/service-worker.js").catch(() => {});
  checkInTurn();

  let counted = shownCount();
  document.addEventListener("htmx:afterSettle", () => {
    if (counted !== (counted = shownCount())) checkInTurn();
  });
  document.addEventListener("visibilitychange", () => document.hidden || checkInTurn());
  document.addEventListener("submit", ({ target }) => {
    if (target.matches('[action^="/accounts/logout/"]')) subscription?.unsubscribe();
  });
})();
