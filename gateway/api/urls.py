from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("", include("gateway.api.operations")),
    path("", include("gateway.api.control")),
    path("audit/", include("gateway.api.audit")),
]
