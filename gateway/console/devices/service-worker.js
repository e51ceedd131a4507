// Shows pushes, and opens their pages. It has no fetch handler and no cache, so no page passes
// through it or is kept. A notification has no buttons: deciding takes the review page.
"use strict";

self.addEventListener("install", () => self.skipWaiting());

// Whatever a push says, it leads to this site, under the name by which this browser signed in.
function ownAddress(url) {
  const { pathname, search } = new URL(url ?? "/", self.location.origin);
  const own = new URL(self.location.origin);
  own.pathname = pathname;
  own.search = search;
  return own.href;
}

function read(data) {
  try {
    const push = data.json();
    return { ...push, url: ownAddress(push.url) };
  } catch {
    // Safari ends a subscription whose pushes show nothing.
    return { url: ownAddress("/") };
  }
}

async function show({ title = "Counterseal", body, url, tag = "other", count }) {
  await self.registration.showNotification(title, {
    body,
    tag,
    renotify: true,
    icon: "/static/counterseal/icons/192.png",
    badge: "/static/counterseal/icons/status-bar.png",
    data: { url },
  });
  if (Number.isInteger(count)) await self.navigator.setAppBadge?.(count);
}

// A window on another page may hold something half typed, so it is left alone.
async function openPage(url) {
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const there = windows.find((each) => each.url === url);
  await (there ? there.focus() : self.clients.openWindow(url));
}

self.addEventListener("push", (event) => event.waitUntil(show(read(event.data))));

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(ownAddress(event.notification.data?.url)));
});
