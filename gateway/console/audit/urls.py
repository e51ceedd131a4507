from django.urls import path

from . import chain_state, configuration, explorer, receipts

urlpatterns = [
    path("", explorer.events, name="audit"),
    path("export/", explorer.download, name="audit-export"),
    path("operations/<slug:operation_id>/", explorer.timeline, name="audit-timeline"),
    path("configuration/<int:number>/", configuration.changes, name="audit-configuration"),
    path("chain/", chain_state.page, name="audit-chain"),
    path("chain/checkpoint/", chain_state.checkpoint, name="audit-checkpoint"),
    path("receipts/<slug:operation_id>/", receipts.page, name="receipt"),
    path("receipts/<slug:operation_id>/download/", receipts.download, name="receipt-download"),
]
