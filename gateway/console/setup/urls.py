from django.urls import path

from . import first_admin, views, writing

urlpatterns = [
    path("accounts/first-admin/<secret>/", first_admin.create, name="first_admin"),
    path("setup/", views.checklist, name="setup"),
    path("setup/self-approval/", views.self_approval, name="self_approval"),
    path("setup/write/", writing.ask, name="first_write"),
]
