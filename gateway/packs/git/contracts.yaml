shared:
  read: &read
    class: read
    resource: ${{ args.repo_path }}
  staged: &staged
    tool: git_diff_staged
    args:
      repo_path: ${{ args.repo_path }}
    state:
      staged: '${{ result.text.split("Staged changes:\n", 2)[1] }}'
  local_branches: &local_branches
    repo_path: ${{ args.repo_path }}
    branch_type: local

# No write has a repeat window: the same arguments may meet other changes a minute later, and a
# true repeat either changes nothing or is refused by the server.
tools:
  git_status: *read
  git_diff: *read
  git_diff_staged: *read
  git_diff_unstaged: *read
  git_log: *read
  git_show: *read
  git_branch: *read

  git_add:
    class: write
    resource: ${{ args.repo_path }}
    summary: Stage ${{ args.files.join(", ") }} in ${{ args.repo_path }}
    consequence: The next commit takes these files as they are when this runs.
    reversibility: reversible
    observe:
      tool: git_status
      args:
        repo_path: ${{ args.repo_path }}
      state:
        not_staged: ${{ git_not_staged(result.text, args.files) }}
    expect:
      not_staged: []
    repeat_window: 0

  git_commit:
    class: write
    resource: ${{ args.repo_path }}
    summary: >-
      ${{ cel.bind(files, git_changed_files(before.staged), "Commit "
          + (files.size() == 0 ? "nothing"
             : files.size() <= 3 ? files.join(", ") : string(files.size()) + " files")
          + " in " + args.repo_path) }}
    consequence: >-
      The staged changes become a commit on the current branch, and the repository's hooks run.
      Nothing is pushed. This server cannot remove a commit.
    reversibility: partial
    observe: *staged
    # An empty index would not tell a commit from a reset.
    confirm:
      tool: git_log
      args:
        repo_path: ${{ args.repo_path }}
        max_count: 1
      state:
        commit: ${{ git_newest_commit(result.text).hash }}
        message: >-
          ${{ cel.bind(newest, git_newest_commit(result.text),
              reply.text.contains(newest.hash) ? dyn(newest.message) : null) }}
    expect:
      message: ${{ args.message }}
    editable: [message]
    repeat_window: 0

  git_reset:
    class: destructive
    resource: ${{ args.repo_path }}
    summary: Unstage everything in ${{ args.repo_path }}
    consequence: >-
      The files stay as they are. A staged version of a file that has since been edited is lost.
    reversibility: partial
    observe: *staged
    expect:
      staged: ""
    repeat_window: 0

  git_create_branch:
    class: write
    resource: ${{ args.repo_path }}
    summary: Create the branch ${{ args.branch_name }} in ${{ args.repo_path }}
    consequence: The branch is created and not checked out. This server cannot delete it again.
    reversibility: partial
    observe:
      tool: git_branch
      args: *local_branches
      state:
        exists: ${{ args.branch_name in git_branches(result.text).names }}
    expect:
      exists: true
    editable: [branch_name]
    repeat_window: 0

  git_checkout:
    class: write
    resource: ${{ args.repo_path }}
    summary: Switch ${{ args.repo_path }} to ${{ args.branch_name }}
    consequence: >-
      The files change for everyone who works in this folder, and the repository's hooks run.
    reversibility: reversible
    observe:
      tool: git_branch
      args: *local_branches
      state:
        branch: ${{ git_branches(result.text).current }}
        is_a_branch: ${{ args.branch_name in git_branches(result.text).names }}
    # The list of branches does not say reliably where a tag or a hash has left HEAD.
    expect: '${{ before.is_a_branch ? {"branch": args.branch_name} : {} }}'
    undo:
      when: before.branch != null
      tool: git_checkout
      args:
        repo_path: ${{ args.repo_path }}
        branch_name: ${{ before.branch }}
    repeat_window: 0
