# The part of GitHub's REST API that this pack covers, under GitHub's own names. A body has only
# the fields whose effect its contract shows.
openapi: 3.1.0
info: {title: GitHub, version: "2022-11-28"}

x-shared:
  - &owner
    name: owner
    in: path
    description: The account that owns the repository.
    schema: {type: string}
  - &repo
    name: repo
    in: path
    description: The repository's name.
    schema: {type: string}
  - &per_page {name: per_page, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
  - &page {name: page, in: query, schema: {type: integer, minimum: 1}}
  - &state {name: state, in: query, schema: {type: string, enum: [open, closed, all]}}
  - &sort {name: sort, in: query, schema: {type: string, enum: [created, updated]}}
  - &direction {name: direction, in: query, schema: {type: string, enum: [asc, desc]}}
  - &issue_number {name: issue_number, in: path, schema: {type: integer}}
  - &pull_number {name: pull_number, in: path, schema: {type: integer}}
  - &workflow_id
    name: workflow_id
    in: path
    description: The workflow's id, or its file name, such as deploy.yml.
    schema: {type: [integer, string]}
  - &branch {type: string, description: "The branch to commit to. Left out, the default branch."}
  - &person
    type: object
    required: [name, email]
    properties: {name: {type: string}, email: {type: string}}
  - &issue
    title: {type: string}
    body: {type: string}
    labels: {type: array, items: {type: string}}
    assignees: {type: array, items: {type: string}}
    milestone: {type: [integer, "null"], description: A milestone's number.}

paths:
  /repos/{owner}/{repo}:
    parameters: [*owner, *repo]
    get:
      operationId: repos/get
      summary: Get a repository

  /repos/{owner}/{repo}/contents/{path}:
    parameters:
      - *owner
      - *repo
      - name: path
        in: path
        schema: {type: string}
        description: "The path in the repository, such as docs/index.md."
    get:
      operationId: repos/get-content
      summary: Get a file in base64 with its sha, or list a folder
      parameters:
        - name: ref
          in: query
          schema: {type: string}
          description: "A branch, tag or commit. Left out, the default branch."
    put:
      operationId: repos/create-or-update-file-contents
      summary: Create or replace one file, in a commit of its own
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [message, content]
              properties:
                message: {type: string, description: The commit's message.}
                content:
                  type: string
                  description: The whole new content, in base64.
                  pattern: '^[A-Za-z0-9+/\r\n]*={0,2}[\r\n]*$'
                sha: {type: string, description: "To replace a file, its `sha` as it is now."}
                branch: *branch
                author: *person
                committer: *person
    delete:
      operationId: repos/delete-file
      summary: Delete one file, in a commit of its own
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [message, sha]
              properties:
                message: {type: string, description: The commit's message.}
                sha: {type: string, description: The file's `sha` as it is now.}
                branch: *branch
                author: *person
                committer: *person

  /repos/{owner}/{repo}/branches:
    parameters: [*owner, *repo]
    get:
      operationId: repos/list-branches
      summary: List branches
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/commits:
    parameters: [*owner, *repo]
    get:
      operationId: repos/list-commits
      summary: List commits, newest first
      parameters:
        - name: sha
          in: query
          schema: {type: string}
          description: "The branch or commit to start from."
        - {name: path, in: query, schema: {type: string}}
        - *per_page
        - *page

  /repos/{owner}/{repo}/compare/{base}...{head}:
    parameters:
      - *owner
      - *repo
      - {name: base, in: path, schema: {type: string}}
      - {name: head, in: path, schema: {type: string}}
    get:
      operationId: repos/compare-commits
      summary: List the commits and files that head has over base

  /repos/{owner}/{repo}/commits/{ref}/status:
    parameters:
      - *owner
      - *repo
      - {name: ref, in: path, schema: {type: string}, description: "A commit's hash."}
    get:
      operationId: repos/get-combined-status-for-ref
      summary: List a commit's statuses
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/commits/{ref}/check-runs:
    parameters:
      - *owner
      - *repo
      - {name: ref, in: path, schema: {type: string}, description: "A commit's hash."}
    get:
      operationId: checks/list-for-ref
      summary: List a commit's check runs
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/git/ref/{ref}:
    parameters:
      - *owner
      - *repo
      - {name: ref, in: path, schema: {type: string}, description: "Such as heads/main or tags/v1."}
    get:
      operationId: git/get-ref
      summary: Get the commit of a branch or a tag

  /repos/{owner}/{repo}/git/refs:
    parameters: [*owner, *repo]
    post:
      operationId: git/create-ref
      summary: Create a branch at a commit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ref, sha]
              properties:
                ref: {type: string, pattern: "^refs/heads/.", description: refs/heads/ and the name.}
                sha: {type: string, pattern: "^[0-9a-f]{40}$", description: The commit's full hash.}

  /repos/{owner}/{repo}/git/refs/{ref}:
    parameters:
      - *owner
      - *repo
      - name: ref
        in: path
        schema: {type: string, pattern: "^heads/."}
        description: "heads/ and the name."
    delete:
      operationId: git/delete-ref
      summary: Delete a branch

  /repos/{owner}/{repo}/git/blobs/{file_sha}:
    parameters:
      - *owner
      - *repo
      - {name: file_sha, in: path, schema: {type: string}}
    get:
      operationId: git/get-blob
      summary: Get a blob

  /repos/{owner}/{repo}/git/commits/{commit_sha}:
    parameters:
      - *owner
      - *repo
      - {name: commit_sha, in: path, schema: {type: string}}
    get:
      operationId: git/get-commit
      summary: Get a commit object

  /repos/{owner}/{repo}/git/tags/{tag_sha}:
    parameters:
      - *owner
      - *repo
      - {name: tag_sha, in: path, schema: {type: string}}
    get:
      operationId: git/get-tag
      summary: Get an annotated tag

  /repos/{owner}/{repo}/git/trees/{tree_sha}:
    parameters:
      - *owner
      - *repo
      - {name: tree_sha, in: path, schema: {type: string}}
    get:
      operationId: git/get-tree
      summary: Get a tree

  /repos/{owner}/{repo}/pulls:
    parameters: [*owner, *repo]
    get:
      operationId: pulls/list
      summary: List pull requests
      parameters:
        - *state
        - {name: head, in: query, schema: {type: string}, description: "OWNER:BRANCH"}
        - {name: base, in: query, schema: {type: string}}
        - *sort
        - *direction
        - *per_page
        - *page
    post:
      operationId: pulls/create
      summary: Open a pull request
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title, head, base]
              properties:
                title: {type: string}
                body: {type: string}
                # Another repository's branch, OWNER:BRANCH, may lie outside the grant.
                head: {type: string, pattern: "^[^:]+$", description: The branch with the changes.}
                base: {type: string, pattern: "^[^:]+$", description: The branch that they are for.}
                draft: {type: boolean}

  /repos/{owner}/{repo}/pulls/{pull_number}:
    parameters: [*owner, *repo, *pull_number]
    get:
      operationId: pulls/get
      summary: Get a pull request

  /repos/{owner}/{repo}/pulls/{pull_number}/commits:
    parameters: [*owner, *repo, *pull_number]
    get:
      operationId: pulls/list-commits
      summary: List a pull request's commits
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/pulls/{pull_number}/files:
    parameters: [*owner, *repo, *pull_number]
    get:
      operationId: pulls/list-files
      summary: List a pull request's files, with their patches
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/pulls/{pull_number}/merge:
    parameters: [*owner, *repo, *pull_number]
    put:
      operationId: pulls/merge
      summary: Merge a pull request
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                merge_method: {type: string, enum: [merge, squash, rebase]}
                commit_title: {type: string}
                commit_message: {type: string}
                sha:
                  type: string
                  description: The head that you mean to merge. Left out, it is the one that is approved.

  /repos/{owner}/{repo}/issues:
    parameters: [*owner, *repo]
    get:
      operationId: issues/list-for-repo
      summary: List issues, and pull requests among them
      parameters:
        - *state
        - name: labels
          in: query
          schema: {type: string}
          description: "Names, with commas between."
        - {name: assignee, in: query, schema: {type: string}}
        - {name: creator, in: query, schema: {type: string}}
        - *sort
        - *direction
        - *per_page
        - *page
    post:
      operationId: issues/create
      summary: Open an issue
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                <<: *issue

  /repos/{owner}/{repo}/issues/{issue_number}:
    parameters: [*owner, *repo, *issue_number]
    get:
      operationId: issues/get
      summary: Get an issue
    patch:
      operationId: issues/update
      summary: Change, close or reopen an issue
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                <<: *issue
                state: {type: string, enum: [open, closed]}
                state_reason: {type: string, enum: [completed, not_planned, duplicate, reopened]}

  /repos/{owner}/{repo}/issues/{issue_number}/comments:
    parameters: [*owner, *repo, *issue_number]
    get:
      operationId: issues/list-comments
      summary: List the comments on an issue or a pull request, oldest first
      parameters: [*per_page, *page]
    post:
      operationId: issues/create-comment
      summary: Comment on an issue or a pull request
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [body]
              properties:
                body: {type: string}

  /repos/{owner}/{repo}/releases:
    parameters: [*owner, *repo]
    get:
      operationId: repos/list-releases
      summary: List releases
      parameters: [*per_page, *page]
    post:
      operationId: repos/create-release
      summary: Publish or draft a release
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tag_name]
              properties:
                tag_name: {type: string}
                target_commitish:
                  type: string
                  description: >-
                    Where a new tag is made. A full hash cannot move, as a branch can. Left out,
                    the default branch.
                name: {type: string}
                body: {type: string}
                draft: {type: boolean}
                prerelease: {type: boolean}

  /repos/{owner}/{repo}/actions/workflows:
    parameters: [*owner, *repo]
    get:
      operationId: actions/list-repo-workflows
      summary: List workflows
      parameters: [*per_page, *page]

  /repos/{owner}/{repo}/actions/workflows/{workflow_id}/runs:
    parameters: [*owner, *repo, *workflow_id]
    get:
      operationId: actions/list-workflow-runs
      summary: List a workflow's runs
      parameters:
        - {name: branch, in: query, schema: {type: string}}
        - {name: event, in: query, schema: {type: string}}
        - *per_page
        - *page

  /repos/{owner}/{repo}/actions/workflows/{workflow_id}/dispatches:
    parameters: [*owner, *repo, *workflow_id]
    post:
      operationId: actions/create-workflow-dispatch
      summary: Run a workflow that has a workflow_dispatch trigger
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ref]
              properties:
                ref: {type: string, description: The name of a branch or a tag.}
                inputs: {type: object, additionalProperties: true}
                return_run_details: {type: boolean, description: Without it the run cannot be verified.}

  /repos/{owner}/{repo}/actions/runs/{run_id}:
    parameters:
      - *owner
      - *repo
      - {name: run_id, in: path, schema: {type: integer}}
    get:
      operationId: actions/get-workflow-run
      summary: Get a run, with its status and conclusion
