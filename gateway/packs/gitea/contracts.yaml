shared:
  repository: &repository ${{ args.owner }}/${{ args.repo }}
  read: &read
    class: read
    resource: *repository
  in_repository: &in_repository
    owner: ${{ args.owner }}
    repo: ${{ args.repo }}
  missing: &missing result.status == 404
  # Gitea ignores idempotency keys. This comment, which no page renders, lets a read find
  # what a lost reply would have named.
  marked: &marked
    body.body: "${{ args.body.?body.orValue('') }}\n\n<!-- counterseal:${{ operation.id }} -->"
  new_repository: &new_repository
    class: '${{ args.body.private ? "write" : "operate" }}'
    consequence: >-
      ${{ args.body.private ? "A private repository is created."
      : "A repository is created that everyone who can reach Gitea may read." }}
    reversibility: reversible
    defaults:
      body: {private: true}

tools:
  repoGet: *read
  issueListIssues: *read
  issueGetIssue: *read
  issueGetComments: *read
  issueListLabels: *read
  issueGetMilestonesList: *read
  repoListBranches: *read
  repoGetBranch: *read
  repoListCollaborators: *read
  repoCheckCollaborator: *read
  repoGetRepoPermissions: *read
  orgListRepos:
    class: read
    resource: ${{ args.org }}

  issueCreateIssue:
    class: write
    resource: *repository
    summary: Open the issue "${{ args.body.title }}" in ${{ args.owner }}/${{ args.repo }}
    consequence: Everyone who can read the repository sees it, and its watchers are notified.
    reversibility: partial
    inject: *marked
    observe:
      tool: issueListIssues
      args: {<<: *in_repository, state: all, type: issues, limit: 50}
      state: >-
        ${{ result.json.filter(i, i.body.endsWith("counterseal:" + operation.id + " -->"))
        .map(i, gitea_issue(i, args.body))[?0].orValue({"exists": false}) }}
    confirm:
      tool: issueGetIssue
      args: {<<: *in_repository, index: "${{ reply.json.number }}"}
      state: ${{ gitea_issue(result.json, args.body) }}
    expect: ${{ gitea_asked(args.body) }}
    editable: [body]

  issueEditIssue:
    class: write
    resource: *repository
    summary: "Edit issue #${{ args.index }} in ${{ args.owner }}/${{ args.repo }}"
    consequence: The fields shown are overwritten.
    reversibility: reversible
    observe:
      tool: issueGetIssue
      args: {<<: *in_repository, index: "${{ args.index }}"}
      state: ${{ gitea_issue(result.json, args.?body.orValue({})) }}
      absent: *missing
    expect: >-
      ${{ cel.bind(body, args.?body.orValue({}),
      body.exists(name, name.endsWith("due_date")) ? {} : gitea_asked(body)) }}
    undo:
      when: has(before.title) && !args.body.exists(name, name.endsWith("due_date"))
      tool: issueEditIssue
      args: {<<: *in_repository, index: "${{ args.index }}", body: "${{ before }}"}
    editable: [body]

  issueCreateComment:
    class: write
    resource: *repository
    summary: "Comment on #${{ args.index }} in ${{ args.owner }}/${{ args.repo }}"
    consequence: Everyone who can read the repository sees it, and its watchers are notified.
    reversibility: partial
    inject: *marked
    observe: &comments
      tool: issueGetComments
      args: {<<: *in_repository, index: "${{ args.index }}"}
      state:
        comment: >-
          ${{ result.json.filter(c, c.body.endsWith("counterseal:" + operation.id + " -->"))
          .map(c, c.body).join("\n") }}
    confirm: *comments
    expect:
      comment: ${{ args.body.body }}
    editable: [body]

  issueDelete:
    class: destructive
    resource: *repository
    summary: "Delete issue #${{ args.index }} in ${{ args.owner }}/${{ args.repo }}"
    consequence: The issue and its comments are deleted for good.
    reversibility: irreversible

  createOrgRepo: &create_in_organization
    <<: *new_repository
    resource: ${{ args.org }}/${{ args.body.name.lowerAscii() }}
    summary: Create the repository ${{ args.org }}/${{ args.body.name }}
    observe: &created
      tool: repoGet
      args:
        owner: ${{ args.org }}
        repo: ${{ args.body.name }}
      state: &name_and_visibility
        exists: true
        name: ${{ result.json.name }}
        private: ${{ result.json.private }}
      absent: *missing
    confirm: *created
    expect: &as_asked
      exists: true
      name: ${{ args.body.name }}
      private: ${{ args.body.private }}

  createCurrentUserRepo:
    <<: *new_repository
    # Its owner is the service account, whose name no argument gives.
    resource: []
    summary: Create the repository ${{ args.body.name }} under the service account
    confirm:
      tool: repoGet
      args:
        owner: ${{ reply.json.owner.login }}
        repo: ${{ reply.json.name }}
      state: *name_and_visibility
    expect: *as_asked

  repoEdit:
    class: '${{ args.?body.?private.orValue(true) ? "write" : "operate" }}'
    resource:
      - *repository
      - ${{ args.owner }}/${{ args.?body.?name.orValue(args.repo).lowerAscii() }}
    summary: Change the settings of ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      ${{ args.?body.?private.orValue(true) ? "The settings shown are overwritten."
      : "Everyone who can reach Gitea may read the repository and all its history." }}
    reversibility: partial

  repoDelete:
    class: destructive
    resource: *repository
    summary: Delete the repository ${{ args.owner }}/${{ args.repo }}
    consequence: Its code, history, issues and releases are deleted for good.
    reversibility: irreversible
    observe:
      tool: repoGet
      args: *in_repository
      state:
        exists: true
        id: ${{ result.json.id }}
        description: ${{ result.json.description }}
        private: ${{ result.json.private }}
        open issues: ${{ result.json.open_issues_count }}
        stars: ${{ result.json.stars_count }}
        size in KiB: ${{ result.json.size }}
      volatile: [open issues, stars, size in KiB]
      absent: *missing
    expect: {exists: false}

  repoCreateBranch:
    class: write
    resource: *repository
    summary: Create the branch ${{ args.body.new_branch_name }} in ${{ args.owner }}/${{ args.repo }}
    consequence: Workflows and webhooks that react to a push may run.
    reversibility: reversible
    observe: &new_branch
      tool: repoGetBranch
      args: {<<: *in_repository, branch: "${{ args.body.new_branch_name }}"}
      state: &branch
        exists: true
        commit: ${{ result.json.commit.id }}
      absent: *missing
    confirm: *new_branch
    expect: {exists: true}
    undo:
      tool: repoDeleteBranch
      args: {<<: *in_repository, branch: "${{ args.body.new_branch_name }}"}

  repoDeleteBranch:
    class: destructive
    resource: *repository
    summary: Delete the branch ${{ args.branch }} in ${{ args.owner }}/${{ args.repo }}
    consequence: Its open pull requests are closed, and commits on no other branch are lost in time.
    reversibility: partial
    observe:
      tool: repoGetBranch
      args: {<<: *in_repository, branch: "${{ args.branch }}"}
      state: *branch
      absent: *missing
    expect: {exists: false}
    undo:
      when: before.exists
      tool: repoCreateBranch
      args:
        <<: *in_repository
        body:
          new_branch_name: ${{ args.branch }}
          old_ref_name: ${{ before.commit }}

  repoAddCollaborator:
    class: operate
    resource: *repository
    summary: >-
      Give ${{ args.collaborator }} ${{ args.body.permission }} access to
      ${{ args.owner }}/${{ args.repo }}
    consequence: They can copy the repository at once, and removing them does not take that back.
    reversibility: partial
    # Gitea's own default is write.
    defaults:
      body: {permission: read}
    observe:
      tool: repoGetRepoPermissions
      args: &collaborator {<<: *in_repository, collaborator: "${{ args.collaborator }}"}
      state:
        permission: ${{ result.json.permission }}
    expect:
      permission: ${{ args.body.permission }}

  repoDeleteCollaborator:
    class: destructive
    resource: *repository
    summary: Remove ${{ args.collaborator }} from ${{ args.owner }}/${{ args.repo }}
    consequence: They lose this access, and may be unassigned from its issues.
    reversibility: partial
    observe:
      tool: repoCheckCollaborator
      args: *collaborator
      state: {exists: true}
      absent: *missing
    expect: {exists: false}

  # Not picked, but `request` reaches them, and they do more than a derived `write` says.
  repoTransfer: {class: destructive, resource: *repository}
  repoMergePullRequest: &operate {class: operate, resource: *repository}
  repoCreateHook: *operate
  repoEditHook: *operate
  repoCreateKey: *operate
  createFork: *operate
  repoAddPushMirror: *operate
  repoAddTeam: *operate
  repoEditGitHook: *operate
  ActionsDispatchWorkflow: *operate
  # Other ways to make a public repository, to give access or to send its content out.
  generateRepo: &opens {class: operate}
  repoMigrate: *opens
  adminCreateRepo: *opens
  orgEditTeam: *opens
  orgAddTeamMember: *opens
  orgAddTeamRepository: *opens
  orgCreateHook: *opens
  orgEditHook: *opens
  userCreateHook: *opens
  userEditHook: *opens
  userCurrentPostKey: *opens
  # The same handler under an older path.
  createOrgRepoDeprecated: *create_in_organization
