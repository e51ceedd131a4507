"""Driving push in Chromium. It needs no Django, so a benchmark can use it too."""

from playwright.sync_api import expect

from tests.support.waiting import wait_for

# In every page of these tests, so that none can reach a real push service.
SUBSCRIBING = """(({endpoint, ...keys}) => {
  const subscription = {
    endpoint,
    toJSON: () => ({endpoint, keys}),
    unsubscribe: async () => localStorage.removeItem("subscribed"),
  };
  if (!window.PushManager) return;
  PushManager.prototype.getSubscription = async () => localStorage.subscribed && subscription;
  PushManager.prototype.subscribe = async ({applicationServerKey}) => {
    if (localStorage.noService) throw new DOMException("push service error", "AbortError");
    localStorage.subscribed = JSON.stringify([...applicationServerKey]);
    return subscription;
  };
  navigator.setAppBadge = async (count) => { window.badge = count; };
})"""


def turn_on(page):
    page.get_by_role("button", name="Turn on push").click()
    expect(page.get_by_text("Push is on for this device")).to_be_visible()


def until(page, script):
    """Polled from here, since the site's CSP forbids what `wait_for_function` evaluates."""
    return wait_for(lambda: page.evaluate(script), every=0.1)


def hand_to_worker(page, url, data):
    """Returns once it shows. Asking `getNotifications` before that can make Chromium drop it."""
    worker = worker_of(page)
    worker.evaluate("""() => {
      const { showNotification } = ServiceWorkerRegistration.prototype;
      self.shown = false;
      registration.showNotification = async (...given) => {
        await showNotification.apply(registration, given);
        self.shown = true;
      };
    }""")
    tools, found = page.context.new_cdp_session(page), []
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda e: found.extend(e["registrations"]))
    tools.send("ServiceWorker.enable")
    wait_for(lambda: page.evaluate("1") and found)
    push = {"origin": url, "registrationId": found[0]["registrationId"], "data": data}
    tools.send("ServiceWorker.deliverPushMessage", push)
    until(worker, "self.shown")


def worker_of(page):
    """With the calls that need a person's tap or a home screen noted instead of made."""
    (worker,) = wait_for(lambda: page.evaluate("1") and page.context.service_workers)
    worker.evaluate("""() => {
      navigator.setAppBadge = async (count) => { self.badge = count; };
      clients.openWindow = async (url) => { self.opened = url; };
    }""")
    return worker


def tap_notification(worker):
    worker.evaluate("""async () => {
      const [notification] = await registration.getNotifications();
      const event = new NotificationEvent("notificationclick", {notification});
      event.waitUntil = () => {};
      dispatchEvent(event);
    }""")
    return until(worker, "self.opened")
