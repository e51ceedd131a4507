from django.urls import path

from . import views

urlpatterns = [
    path("", views.channels, name="channels"),
    path("<str:name>/test/", views.send_test, name="test_channel"),
]
