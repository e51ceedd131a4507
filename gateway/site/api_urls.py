"""The REST API's routes. A process loads them, and DRF, when the first request for one comes."""

from django.urls import include, path

from . import urls

urlpatterns = [*urls.urlpatterns, path(urls.API, include("gateway.api.urls"))]
