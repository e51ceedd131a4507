from django.urls import path

from . import flow, pages

app_name = "connections"

urlpatterns = [
    path("", pages.listing, name="list"),
    path("<slug:name>/", pages.connection, name="connection"),
    path("<slug:name>/end/", pages.end, name="end"),
    path("<slug:name>/callback/", flow.callback, name="callback"),
    path("<slug:name>/client.json", flow.client_document, name="client"),
]
