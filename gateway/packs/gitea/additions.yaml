# What importer 2 adds. A key that contracts.yaml gives a tool wins over the same key here.
shared:
  repository: &repository ${{ args.owner }}/${{ args.repo }}
  read: &read
    class: read
    resource: *repository
  in_repository: &in_repository
    owner: ${{ args.owner }}
    repo: ${{ args.repo }}
  commit: &commit
    class: write
    resource: *repository
    summary: ${{ gitea_files_summary(tool, args, before) }} in ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      A commit is pushed, and stays in the history. Workflows and webhooks that react to a push
      may run.
    reversibility: partial
    observe:
      tool: inspect_files
      args: {<<: *in_repository, tool: "${{ tool }}", arguments: "${{ args }}"}
      state: ${{ result.json }}
      volatile: [head, parent, executable]
    expect: ${{ gitea_files_expected(tool, args, before) }}
    undo:
      when: size(gitea_files_undo(tool, args, before).files) > 0
      tool: repoChangeFiles
      args: {<<: *in_repository, body: "${{ gitea_files_undo(tool, args, before) }}"}

  path: &path
    type: string
    pattern: '^\.*[^/.\s\\][^/\\]*(/\.*[^/.\s\\][^/\\]*)*$'
  content: &content
    type: string
    description: The whole new content, in base64.
    pattern: '^[A-Za-z0-9+/\r\n]*={0,2}[\r\n]*$'
  sha: &sha
    type: string
    description: The `sha` of the file as it is now, which repoGetContents gives.
  from_path: &from_path
    <<: *path
    description: The file's old path, to move it.
  person: &person
    type: object
    properties: {name: {type: string}, email: {type: string}}
  commit_options: &commit_options
    branch: {type: string, description: The branch to commit to. Left out, the default branch.}
    new_branch: {type: string, description: Makes this branch from `branch` and commits there.}
    message: {type: string, description: The commit's message.}
    author: *person
    committer: *person
    dates:
      type: object
      properties:
        author: {type: string, format: date-time}
        committer: {type: string, format: date-time}
    signoff: {type: boolean}
  # Another repository's branch, OWNER:BRANCH, may lie outside the grant.
  own_branch: &own_branch {type: string, pattern: "^[^:]+$"}

tools:
  repoGetContents: *read
  repoGetContentsList: *read
  repoGetAllCommits: *read
  repoGetCombinedStatusByRef: *read
  repoListPullRequests: *read
  repoGetPullRequest: *read
  repoGetPullRequestCommits: *read
  repoGetPullRequestFiles: *read
  repoDownloadPullDiffOrPatch: *read

  repoCreateFile: *commit
  repoUpdateFile: *commit
  repoDeleteFile: *commit
  repoChangeFiles: *commit

  repoCreatePullRequest:
    class: write
    resource: *repository
    summary: >-
      Open the pull request "${{ args.body.title }}" from ${{ args.body.head }} into
      ${{ args.body.base }} in ${{ args.owner }}/${{ args.repo }}
    consequence: >-
      Everyone who can read the repository sees it, its watchers are notified, and workflows may
      run. Nothing is merged.
    reversibility: partial
    inject:
      body.body: "${{ args.body.?body.orValue('') }}\n\n<!-- counterseal:${{ operation.id }} -->"
    observe:
      tool: repoListPullRequests
      args: {<<: *in_repository, state: all, limit: 50}
      state: >-
        ${{ result.json.filter(p, p.body.endsWith("counterseal:" + operation.id + " -->"))
        .map(p, gitea_pull(p, args.body))[?0].orValue({"exists": false}) }}
    confirm:
      tool: repoGetPullRequest
      args: {<<: *in_repository, index: "${{ reply.json.number }}"}
      state: ${{ gitea_pull(result.json, args.body) }}
    expect: ${{ gitea_asked(args.body) }}
    editable: [body]

  repoMergePullRequest:
    class: operate
    resource: *repository
    summary: ${{ forge_merge_summary(args.index, before) }} in ${{ args.owner }}/${{ args.repo }}
    consequence: ${{ forge_merge_consequence(before) }}
    reversibility: irreversible
    observe:
      tool: inspect_pull_request
      args: {<<: *in_repository, number: "${{ args.index }}"}
      state: ${{ result.json }}
      # The commits decide the files, of which a plan can foresee only those that are touched.
      volatile: [checks, changed files]
    pin:
      body.head_commit_id: ${{ before.head }}
    # Its answer while it works out whether the branches merge, and also when they do not.
    retry_when: reply.status == 405 && reply.text.contains("Please try again later")
    expect: ${{ forge_merged(before) }}

# Only fields whose effect the contracts above show. A field that a later Gitea adds is refused.
bodies:
  repoCreateFile:
    type: object
    required: [content]
    properties: {<<: *commit_options, content: *content}
  repoUpdateFile:
    type: object
    required: [content, sha]
    properties: {<<: *commit_options, content: *content, sha: *sha, from_path: *from_path}
  repoDeleteFile:
    type: object
    required: [sha]
    properties: {<<: *commit_options, sha: *sha}
  repoChangeFiles:
    type: object
    required: [files]
    properties:
      <<: *commit_options
      files:
        type: array
        description: The changes of one commit. Name each path once.
        minItems: 1
        maxItems: 100
        items:
          type: object
          required: [operation, path]
          properties:
            operation:
              enum: [create, update, upload, rename, delete]
              type: string
              description: "`upload` creates or replaces. `rename` keeps the content."
            path: *path
            content: *content
            sha: *sha
            from_path: *from_path
  repoCreatePullRequest:
    type: object
    required: [title, head, base]
    properties:
      title: {type: string}
      body: {type: string}
      head: {<<: *own_branch, description: "The branch with the changes, in this repository."}
      base: {<<: *own_branch, description: The branch that they are for.}
      assignees: {type: array, items: {type: string}}
      reviewers: {type: array, items: {type: string}}
      labels: {type: array, items: {type: integer}, description: Ids of labels.}
      milestone: {type: integer, description: The id of a milestone.}
  # Left out: `merge_when_checks_succeed` and `manually-merged`, which escape the pin;
  # `force_merge`, which overrides branch protection; `delete_branch_after_merge`, which is
  # destructive.
  repoMergePullRequest:
    type: object
    required: [Do]
    properties:
      Do: {type: string, enum: [merge, rebase, rebase-merge, squash, fast-forward-only]}
      MergeTitleField: {type: string}
      MergeMessageField: {type: string}
      head_commit_id:
        type: string
        description: The head that you mean to merge. Left out, it is the one that is approved.
