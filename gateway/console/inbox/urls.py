from django.urls import path

from . import actions, batch, delegation, edit, lists, page, part, rows, signing_keys, standing

urlpatterns = [
    path("", lists.inbox),
    path("history/", lists.history),
    path("attention/", lists.attention),
    path("counts/", lists.counts),
    path("next/", lists.next_request),
    path("batch/", batch.batch),
    path("signing/", signing_keys.overview, name="signing"),
    path("signing/keys/", signing_keys.download, name="signing-keys"),
    path("workspace/", actions.switch_workspace),
    path("operations/<str:operation_id>/", page.review_page),
    path("operations/<str:operation_id>/live/", page.live),
    path("operations/<str:operation_id>/part/", part.part),
    path("operations/<str:operation_id>/rows/", rows.rows),
    path("operations/<str:operation_id>/decide/", actions.decide),
    path("operations/<str:operation_id>/run/", actions.run),
    path("operations/<str:operation_id>/cancel/", actions.cancel),
    path("operations/<str:operation_id>/settle/", actions.record_outcome),
    path("operations/<str:operation_id>/check/", actions.check_again),
    path("operations/<str:operation_id>/undo/", actions.file_undo),
    path("operations/<str:operation_id>/reveal/", actions.reveal),
    path("operations/<str:operation_id>/edit/", edit.edit),
    path("operations/<str:operation_id>/standing/", standing.propose),
    path("standing/", standing.listing),
    path("standing/<slug:standing_id>/endorse/", standing.endorse),
    path("standing/<slug:standing_id>/revoke/", standing.revoke),
    path("delegation/", delegation.delegation),
    path("delegation/<int:delegation_id>/end/", delegation.end),
]
