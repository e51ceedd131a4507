from django.urls import path

from . import editing, views

urlpatterns = [
    path("", views.channels, name="channels"),
    # No channel's name begins with `_`.
    path("_new/", editing.add, name="add_channel"),
    path("<str:name>/", editing.change, name="change_channel"),
    path("<str:name>/remove/", editing.remove, name="remove_channel"),
    path("<str:name>/test/", views.send_test, name="test_channel"),
]
