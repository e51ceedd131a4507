from django.urls import path

from . import installing, views

urlpatterns = [
    path("manifest.webmanifest", installing.manifest),
    path("service-worker.js", installing.service_worker),
    path("devices/", views.listing, name="devices"),
    path("devices/subscribe/", views.subscribe),
    path("devices/check/", views.check),
    path("devices/<slug:device_id>/test/", views.send_test, name="test_device"),
    path("devices/<slug:device_id>/remove/", views.remove, name="remove_device"),
]
