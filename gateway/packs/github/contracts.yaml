shared:
  repository: &repository ${{ args.owner }}/${{ args.repo }}
  read: &read
    class: read
    resource: *repository
  own_read: &own_read {<<: *read, expose: false}
  in_repository: &in_repository
    owner: ${{ args.owner }}
    repo: ${{ args.repo }}
  # GitHub has no idempotency keys. This comment, which no page renders, lets a read find what a
  # lost reply would have named.
  marked: &marked
    body.body: "${{ args.body.?body.orValue('') }}\n\n<!-- counterseal:${{ operation.id }} -->"
  newest: &newest {<<: *in_repository, state: all, sort: created, direction: desc, per_page: 50}
  commit: &commit
    class: write
    resource: *repository
    summary: ${{ github_file_summary(tool, args, before) }} in ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      A commit is pushed, and stays in the history. Workflows and webhooks that react to a push
      may run.
    reversibility: partial
    observe:
      tool: inspect_files
      args: {<<: *in_repository, tool: "${{ tool }}", arguments: "${{ args }}"}
      state: ${{ result.json }}
      volatile: [head, parent, executable]
    expect: ${{ github_file_expected(tool, args, before) }}
    undo:
      when: size(github_file_undo(tool, args, before)) > 0
      tool: ${{ github_file_undo(tool, args, before).tool }}
      args:
        <<: *in_repository
        path: ${{ args.path }}
        body: ${{ github_file_undo(tool, args, before).body }}

tools:
  repos_get: *read
  repos_get-content: *read
  repos_list-branches: *read
  repos_list-commits: *read
  repos_compare-commits: *read
  repos_get-combined-status-for-ref: *read
  repos_list-releases: *read
  checks_list-for-ref: *read
  git_get-ref: *read
  pulls_list: *read
  pulls_get: *read
  pulls_list-commits: *read
  pulls_list-files: *read
  issues_list-for-repo: *read
  issues_get: *read
  issues_list-comments: *read
  actions_list-repo-workflows: *read
  actions_list-workflow-runs: *read
  actions_get-workflow-run: *read
  git_get-blob: *own_read
  git_get-commit: *own_read
  git_get-tag: *own_read
  git_get-tree: *own_read

  repos_create-or-update-file-contents: *commit
  repos_delete-file: *commit

  git_create-ref:
    class: write
    resource: *repository
    summary: >-
      Create the branch ${{ args.body.ref.replace("refs/heads/", "", 1) }} in
      ${{ args.owner }}/${{ args.repo }}
    consequence: Workflows and webhooks that react to a push may run.
    reversibility: reversible
    observe:
      tool: inspect_branch
      args: {<<: *in_repository, ref: "${{ args.body.ref }}"}
      state: ${{ result.json }}
    expect: {exists: true, commit: "${{ args.body.sha }}"}
    undo:
      when: "!before.exists"
      tool: git_delete-ref
      args: {<<: *in_repository, ref: '${{ args.body.ref.replace("refs/", "", 1) }}'}

  git_delete-ref:
    class: destructive
    resource: *repository
    summary: >-
      Delete the branch ${{ args.ref.replace("heads/", "", 1) }} in
      ${{ args.owner }}/${{ args.repo }}
    consequence: Its open pull requests are closed, and commits on no other branch are lost in time.
    reversibility: partial
    observe:
      tool: inspect_branch
      args: {<<: *in_repository, ref: "${{ args.ref }}"}
      state: ${{ result.json }}
    expect: {exists: false}
    undo:
      when: before.exists
      tool: git_create-ref
      args:
        <<: *in_repository
        body: {ref: "refs/${{ args.ref }}", sha: "${{ before.commit }}"}

  pulls_create:
    class: write
    resource: *repository
    summary: >-
      Open the pull request "${{ args.body.title }}" from ${{ args.body.head }} into
      ${{ args.body.base }} in ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      Everyone who can read the repository sees it, its watchers are notified, and workflows may
      run. Nothing is merged.
    reversibility: partial
    inject: *marked
    observe:
      tool: pulls_list
      args: *newest
      state: >-
        ${{ result.json.filter(p, p.body != null
        && p.body.endsWith("counterseal:" + operation.id + " -->"))
        .map(p, github_pull(p, args.body))[?0].orValue({"exists": false}) }}
    confirm:
      tool: pulls_get
      args: {<<: *in_repository, pull_number: "${{ reply.json.number }}"}
      state: ${{ github_pull(result.json, args.body) }}
    expect: ${{ github_asked(args.body) }}
    editable: [body]

  pulls_merge:
    class: operate
    resource: *repository
    summary: >-
      ${{ forge_merge_summary(args.pull_number, before) }} in ${{ args.owner }}/${{ args.repo }}
    consequence: ${{ forge_merge_consequence(before) }}
    reversibility: irreversible
    defaults:
      body: {merge_method: merge}
    observe:
      tool: inspect_pull_request
      args: {<<: *in_repository, number: "${{ args.pull_number }}"}
      state: ${{ result.json }}
      # The commits decide the files, of which a plan can foresee only those that are touched.
      volatile: [checks, changed files]
    pin:
      body.sha: ${{ before.head }}
    retry_when: reply.status == 405 && reply.text.contains("Base branch was modified")
    expect: ${{ forge_merged(before) }}

  issues_create:
    class: write
    resource: *repository
    summary: Open the issue "${{ args.body.title }}" in ${{ args.owner }}/${{ args.repo }}
    consequence: Everyone who can read the repository sees it, and its watchers are notified.
    reversibility: partial
    inject: *marked
    observe:
      tool: issues_list-for-repo
      args: *newest
      state: >-
        ${{ result.json.filter(i, has(i.body) && i.body != null
        && i.body.endsWith("counterseal:" + operation.id + " -->"))
        .map(i, github_new_issue(i, args.body))[?0].orValue({"exists": false}) }}
    confirm:
      tool: issues_get
      args: {<<: *in_repository, issue_number: "${{ reply.json.number }}"}
      state: ${{ github_new_issue(result.json, args.body) }}
    expect: ${{ github_asked(args.body) }}
    editable: [body]

  issues_update:
    class: write
    resource: *repository
    summary: "Edit issue #${{ args.issue_number }} in ${{ args.owner }}/${{ args.repo }}"
    consequence: The fields shown are overwritten.
    reversibility: reversible
    observe:
      tool: issues_get
      args: &issue {<<: *in_repository, issue_number: "${{ args.issue_number }}"}
      state: ${{ github_issue(result.json, args.body) }}
      absent: result.status in [404, 410]
    expect: ${{ github_asked(args.body) }}
    undo:
      when: has(before.title)
      tool: issues_update
      args: {<<: *issue, body: "${{ github_issue_restored(before, args.body) }}"}
    editable: [body]

  issues_create-comment:
    class: write
    resource: *repository
    summary: "Comment on #${{ args.issue_number }} in ${{ args.owner }}/${{ args.repo }}"
    consequence: Everyone who can read the repository sees it, and its watchers are notified.
    reversibility: partial
    inject: *marked
    observe:
      tool: inspect_comment
      args:
        <<: *in_repository
        number: ${{ args.issue_number }}
        operation: ${{ operation.id }}
      state: ${{ result.json }}
    expect:
      comment: ${{ args.body.body }}
    editable: [body]

  repos_create-release:
    class: '${{ args.body.draft ? "write" : "operate" }}'
    resource: *repository
    summary: >-
      ${{ args.body.draft ? "Draft" : "Publish" }} the release ${{ args.body.tag_name }} of
      ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      ${{ args.body.draft ? "Only those who can push see a draft."
      : "Its tag is made if need be, watchers are notified, and workflows that publish may run." }}
    reversibility: partial
    defaults:
      body: {draft: false}
    inject: *marked
    observe:
      tool: inspect_release
      args: {<<: *in_repository, body: "${{ args.body }}", operation: "${{ operation.id }}"}
      state: ${{ result.json }}
    expect: ${{ github_release_expected(args.body, before) }}

  # No `observe`: a run carries no mark, so after a lost reply none can be told to be this one.
  actions_create-workflow-dispatch:
    class: operate
    resource: *repository
    summary: >-
      Run the workflow ${{ args.workflow_id }} on ${{ args.body.ref }} in
      ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      It runs as it then stands on that branch or tag, with the repository's secrets. Only that a
      run began is checked, not its inputs or how it ends.
    reversibility: irreversible
    defaults:
      body: {return_run_details: true}
    confirm:
      tool: actions_get-workflow-run
      args: {<<: *in_repository, run_id: "${{ reply.json.workflow_run_id }}"}
      state:
        run: ${{ result.json.id }}
        event: ${{ result.json.event }}
        ref: ${{ result.json.head_branch }}
        commit: ${{ result.json.head_sha }}
    expect:
      event: workflow_dispatch
      ref: ${{ args.body.ref }}
