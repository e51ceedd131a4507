"""A stand-in for GitHub with one repository, acme/site. The official description checks each
request and reply; what a request does is this file's reading of GitHub's documentation."""

import base64
import hashlib
import threading
import traceback
from dataclasses import dataclass

from . import github_description
from .loopback import Loopback

TOKEN = "github-token-for-tests"
FILE, LINK = "100644", "120000"
MISSING = 404, {"message": "Not Found"}


@dataclass
class Commit:
    message: str
    parents: list
    files: dict  # by path: mode and content


def blob_sha(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


class GitHub(Loopback):
    def __init__(self, base=""):
        super().__init__()
        self.description, self.base = github_description.load(), base
        self.handlers = {
            name: handler
            for name in self.description.operations
            if (handler := getattr(self, name.replace("/", "_").replace("-", "_"), None))
        }
        self.faults, self.visible, self.ignores_writes = [], True, False
        self.before = lambda name: None
        self.commits, self.trees, self.blobs, self.refs = {}, {}, {}, {}
        self.issues, self.pulls, self.comments, self.releases, self.runs = {}, {}, [], [], []
        self.check_runs = []
        self._lock = threading.RLock()
        self.refs["heads/main"] = self._commit("Begin", [], {"README.md": (FILE, b"one\ntwo\n")})

    def target(self, **settings):
        own = {
            "url": self.url + self.base,
            "pack": "github",
            "auth": {"bearer": {"secret": "token"}},
        }
        return super().target(**own | settings)

    def answer(self, seen):
        try:
            assert seen.headers["authorization"] == f"Bearer {TOKEN}" and seen.headers["user-agent"]
            assert seen.path.startswith(f"{self.base}/repos/")
            path = seen.path.removeprefix(self.base)
            name, values = self.description.route(self.handlers, seen.method, path)
            typed = self.description.checked_request(name, values | seen.query, seen.json)
            with self._lock:
                self.before(name)
                known = (typed.pop("owner"), typed.pop("repo")) == ("acme", "site") and self.visible
                typed |= {} if seen.json is None else {"body": seen.json}
                status, body = self.handlers[name](**typed) if known else MISSING
            return status, self.description.checked_reply(name, status, body)
        except Exception:
            self.faults.append(f"{seen.method} {seen.target}\n{traceback.format_exc()[-1500:]}")
            return 400, {"message": "The stand-in found a fault."}

    # What tests do and see directly.

    def push(self, branch, path, data, message="Someone else's", mode=FILE):
        head = self.refs[f"heads/{branch}"]
        files = self.commits[head].files | {path: (mode, data)}
        files = {name: file for name, file in files.items() if file[1] is not None}
        self.refs[f"heads/{branch}"] = self._commit(message, [head], files)
        return self.refs[f"heads/{branch}"]

    def files(self, branch):
        found = self.commits[self.refs[f"heads/{branch}"]].files
        return {path: data for path, (_, data) in found.items()}

    def _commit(self, message, parents, files):
        sha = blob_sha(b"commit %d" % len(self.commits))
        self.commits[sha] = Commit(message, parents, files)
        return sha

    def _history(self, sha):
        found = {sha}.union(*map(self._history, self.commits[sha].parents))
        return [each for each in self.commits if each in found]

    def _changes(self, base, head):
        common = [sha for sha in self._history(head) if sha in self._history(base)][-1]
        old, new = self.commits[common].files, self.commits[head].files
        return {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}

    def _tree(self, files):
        entries = []
        for name in sorted({path.split("/")[0] for path in files}):
            if name in files:
                mode, data = files[name]
                self.blobs[blob_sha(data)] = data
                entry = {"mode": mode, "type": "blob", "sha": blob_sha(data), "size": len(data)}
            else:
                inner = {
                    p.partition("/")[2]: f for p, f in files.items() if p.startswith(f"{name}/")
                }
                entry = {"mode": "040000", "type": "tree", "sha": self._tree(inner)}
            entries.append(entry | {"path": name})
        self.trees[sha := blob_sha(repr(entries).encode())] = entries
        return sha

    # Code

    def repos_get(self):
        return 200, {"full_name": "acme/site", "default_branch": "main"}

    def git_get_ref(self, ref):
        if ref not in self.refs:
            return MISSING
        return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": self.refs[ref]}}

    def git_create_ref(self, body):
        ref = body["ref"].removeprefix("refs/")
        if ref in self.refs or body["sha"] not in self.commits:
            return 422, {"message": "Reference already exists"}
        self.refs[ref] = body["sha"]
        return 201, self.git_get_ref(ref)[1]

    def git_delete_ref(self, ref):
        if not self.ignores_writes:
            del self.refs[ref]
        return 204, None

    def git_get_commit(self, commit_sha):
        if (commit := self.commits.get(commit_sha)) is None:
            return MISSING
        return 200, {
            "sha": commit_sha,
            "message": commit.message,
            "tree": {"sha": self._tree(commit.files)},
            "parents": [{"sha": sha} for sha in commit.parents],
        }

    def git_get_tree(self, tree_sha):
        return 200, {"sha": tree_sha, "truncated": False, "tree": self.trees[tree_sha]}

    def git_get_blob(self, file_sha):
        content = base64.encodebytes(self.blobs[file_sha]).decode()
        return 200, {"sha": file_sha, "encoding": "base64", "content": content}

    def repos_get_content(self, path, ref="main"):
        if (data := self.files(ref).get(path)) is None:
            return MISSING
        content = base64.encodebytes(data).decode()
        return 200, {"type": "file", "path": path, "sha": blob_sha(data), "content": content}

    def repos_create_or_update_file_contents(self, path, body):
        branch = body.get("branch", "main")
        if f"heads/{branch}" not in self.refs:
            return MISSING
        old = self.files(branch).get(path)
        if old is not None and body.get("sha") != blob_sha(old):
            return 409, {"message": f"{path} does not match"}
        data = base64.b64decode(body["content"]) if "content" in body else None
        sha = self.push(branch, path, old if self.ignores_writes else data, body["message"])
        return 201 if old is None else 200, {"content": None, "commit": self.git_get_commit(sha)[1]}

    def repos_delete_file(self, path, body):
        if path not in self.files(body.get("branch", "main")):
            return MISSING
        return self.repos_create_or_update_file_contents(path, body)

    def repos_compare_commits(self, base, head):
        ahead = [sha for sha in self._history(head) if sha not in self._history(base)]
        return 200, {
            "total_commits": len(ahead),
            "commits": [{"sha": s, "commit": {"message": self.commits[s].message}} for s in ahead],
            "files": [{"filename": path} for path in self._changes(base, head)],
        }

    def repos_get_combined_status_for_ref(self, ref, **paging):
        return 200, {"total_count": 0, "statuses": []}

    def checks_list_for_ref(self, ref, **paging):
        runs = [run for run in self.check_runs if run["head_sha"] == ref]
        return 200, {"total_count": len(runs), "check_runs": _page(runs, **paging)}

    def pulls_create(self, body):
        if f"heads/{body['head']}" not in self.refs:
            return 422, {"message": "Validation Failed"}
        number = len(self.issues) + len(self.pulls) + 1
        self.pulls[number] = {"body": None, "draft": False} | body | {"merged_at": None}
        return 201, self.pulls_get(number)[1]

    def pulls_get(self, pull_number):
        if (pull := self.pulls.get(pull_number)) is None:
            return MISSING
        head, repo = pull["merged_at"] or self.refs[f"heads/{pull['head']}"], {"id": 7}
        return 200, {
            "number": pull_number,
            **{key: pull[key] for key in ("title", "body", "draft")},
            "state": "closed" if pull["merged_at"] else "open",
            "merged": bool(pull["merged_at"]),
            "head": {"ref": pull["head"], "sha": head, "repo": repo},
            "base": {"ref": pull["base"], "repo": repo},
        }

    def pulls_list(self, per_page=30, **filters):
        found = [self.pulls_get(number)[1] for number in reversed(self.pulls)]
        return 200, [{k: v for k, v in each.items() if k != "merged"} for each in found][:per_page]

    def pulls_merge(self, pull_number, body):
        pull = self.pulls[pull_number]
        base, head = (self.refs[f"heads/{pull[side]}"] for side in ("base", "head"))
        if body.get("sha", head) != head:
            return 409, {"message": "Head branch was modified. Review and try the merge again."}
        if not self.ignores_writes:
            files = self.commits[base].files | self._changes(base, head)
            base = self._commit("Merge", [base, head], {p: f for p, f in files.items() if f})
            self.refs[f"heads/{pull['base']}"], pull["merged_at"] = base, head
        return 200, {"sha": base, "merged": True, "message": "Pull Request successfully merged"}

    # Issues, releases and workflows

    def issues_create(self, body):
        number = len(self.issues) + len(self.pulls) + 1
        self.issues[number] = {"state": "open", "body": None, "labels": [], "assignees": []} | body
        return 201, self.issues_get(number)[1]

    def issues_get(self, issue_number):
        if (issue := self.issues.get(issue_number)) is None:
            return MISSING
        return 200, issue | {
            "number": issue_number,
            "labels": [{"name": name} for name in issue["labels"]],
            "assignees": [{"login": name} for name in issue["assignees"]],
            "comments": sum(number == issue_number for number, _ in self.comments),
        }

    def issues_update(self, issue_number, body):
        if not self.ignores_writes:
            self.issues[issue_number] |= body
        return self.issues_get(issue_number)

    def issues_list_for_repo(self, per_page=30, **filters):
        return 200, [self.issues_get(number)[1] for number in reversed(self.issues)][:per_page]

    def issues_create_comment(self, issue_number, body):
        self.comments.append((issue_number, body | {"id": len(self.comments) + 1}))
        return 201, self.comments[-1][1]

    def issues_list_comments(self, issue_number, **paging):
        return 200, _page([c for number, c in self.comments if number == issue_number], **paging)

    def repos_create_release(self, body):
        start = body.get("target_commitish", "main")
        if not body.get("draft"):
            self.refs.setdefault(f"tags/{body['tag_name']}", self.refs.get(f"heads/{start}", start))
        self.releases.insert(0, body | {"id": len(self.releases) + 1})
        return 201, self.releases[0]

    def repos_list_releases(self, **paging):
        return 200, _page(self.releases, **paging)

    def actions_create_workflow_dispatch(self, workflow_id, body):
        self.runs.append(body)
        if not body.get("return_run_details"):
            return 204, None
        return 200, {"workflow_run_id": len(self.runs)}

    def actions_get_workflow_run(self, run_id):
        ref = self.runs[run_id - 1]["ref"]
        run = {
            "event": "workflow_dispatch",
            "head_branch": ref,
            "head_sha": self.refs[f"heads/{ref}"],
        }
        return 200, run | {"id": run_id}


def _page(items, per_page=30, page=1):
    return items[(page - 1) * per_page : page * per_page]
