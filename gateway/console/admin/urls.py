from django.urls import path

from . import agents, configuration, control, grants, overview, people, person, secrets

urlpatterns = [
    path("agents/", agents.index, name="agents"),
    path("agents/new/", agents.new_token, name="new_token"),
    path("agents/<token_id>/", agents.connection, name="connection"),
    path("agents/<token_id>/access/", agents.change_access, name="connection_access"),
    path("agents/<token_id>/disconnect/", agents.disconnect, name="disconnect"),
    path("people/", people.index, name="people"),
    path("people/groups/", overview.groups, name="groups"),
    path("people/grants/", grants.index, name="grants"),
    path("people/grants/new/", grants.add, name="add_grant"),
    path("people/grants/<key>/", grants.change, name="change_grant"),
    path("people/grants/<key>/remove/", grants.remove, name="remove_grant"),
    path("people/tokens/", overview.tokens, name="tokens"),
    path("people/access/", overview.access, name="access"),
    path("people/invite/", people.invite, name="invite"),
    path(
        "people/invitations/<invitation_id>/withdraw/", people.withdraw, name="withdraw_invitation"
    ),
    path("people/<user_id>/", person.person, name="person"),
    path("people/<user_id>/recovery/", people.recover, name="recovery_link"),
    path("configuration/", configuration.edit, name="configuration"),
    path("configuration/versions/", configuration.versions, name="versions"),
    path("configuration/versions/<int:number>/", configuration.version, name="version"),
    path("configuration/versions/<int:number>/review/", configuration.go_back, name="go_back"),
    path("configuration/secrets/", secrets.index, name="secrets"),
    path("configuration/secrets/<name>/delete/", secrets.delete, name="delete_secret"),
    path("control/", control.index, name="control"),
    path("control/revoke/", control.revoke, name="revoke"),
    path("control/restore/", control.restore, name="restore"),
]
