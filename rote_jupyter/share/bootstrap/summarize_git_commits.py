"""
@rote-frontmatter
---
name: summarize-git-commits
description: List the recent commits of a local git repository by author, for a stand-up or a changelog.
tags: [git, log, history, standup, changes, week]
parameters:
  - {name: path, type: string, default: ".", description: "A folder inside the repository"}
  - {name: days, type: integer, default: 7, description: "How far back to look"}
steps:
  log:
    type: process.exec
    argv: [git, -C, $path, log, --no-merges, --no-show-signature, -z, "--since=$days days ago", "--format=%h%n%aN%n%s"]
metadata:
  flow_format: 1
  status: released
  execution_model: steps_with_presentation
---
"""

import rote_jupyter as rote


def present(run: rote.Run, out: rote.FlowOutput) -> None:
    by_author: dict[str, list[dict[str, str]]] = {}
    for record in filter(None, run["log"].query('.stdout.text // ""').split("\0")):
        commit, author, subject = record.split("\n", 2)
        by_author.setdefault(author, []).append({"commit": commit, "subject": subject})
    summary = f"Commits: {sum(map(len, by_author.values()))}; authors: {len(by_author)}"
    out.human(summary)
    for author, commits in by_author.items():
        out.human("\n  ".join([author, *(f"{one['commit']} {one['subject']}" for one in commits)]))
    out.summary(summary)
    out.result(by_author)


if __name__ == "__main__":
    rote.main(__file__)
