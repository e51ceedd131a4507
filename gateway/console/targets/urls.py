from django.urls import path

from . import adding, changing, overview, pairing, picking, probing, reviewing

app_name = "targets"

urlpatterns = [
    path("", overview.targets, name="list"),
    # No target's name begins with `_`.
    path("_new/", adding.add, name="add"),
    path("<slug:name>/", overview.target, name="target"),
    path("<slug:name>/change/", changing.change, name="change"),
    path("<slug:name>/remove/", changing.remove, name="remove"),
    path("<slug:name>/refresh/", overview.refresh, name="refresh"),
    path("<slug:name>/classes/", overview.classes, name="classes"),
    path("<slug:name>/grant/", adding.grant, name="grant"),
    path("<slug:name>/review/", reviewing.review, name="review"),
    path("<slug:name>/operations/", picking.operations, name="operations"),
    # A tool's name may be any text, so it travels as ?tool=.
    path("<slug:name>/tool/", reviewing.tool, name="tool"),
    path("<slug:name>/pair/", pairing.pair, name="pair"),
    path("<slug:name>/probe/", probing.probe, name="probe"),
]
