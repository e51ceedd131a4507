from django.urls import include, path

urlpatterns = [
    path("", include("gateway.console.inbox.urls")),
    path("", include("gateway.console.admin.urls")),
    path("", include("gateway.console.setup.urls")),
    path("targets/", include("gateway.console.targets.urls")),
    path("connections/", include("gateway.console.connections.urls")),
    path("audit/", include("gateway.console.audit.urls")),
    path("", include("gateway.console.insights.urls")),
    path("notifications/", include("gateway.console.channels.urls")),
]
