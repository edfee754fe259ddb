"""
@rote-frontmatter
---
name: list-open-pulls
description: >-
  List every open pull request of a GitHub repository, the longest idle first.
  Needs `adapter pull github`.
tags: [github, pull requests, prs, review, stale]
parameters:
  - {name: owner, type: string, required: true, description: "The user or organization"}
  - {name: repo, type: string, required: true, description: "The repository's name"}
steps:
  pulls:
    endpoint: adapter/github
    method: pulls/list
    pages: all
    params: {owner: $owner, repo: $repo, state: open, per_page: 100}
metadata:
  flow_format: 1
  status: released
  execution_model: steps_with_presentation
  requires_endpoints: [adapter/github]
---
"""

import rote_jupyter as rote


def present(run: rote.Run, out: rote.FlowOutput) -> None:
    pulls = run["pulls"].query(
        "map({number, title, author: .user.login, draft, updated_at, url: .html_url}) | sort_by(.updated_at)"
    )
    summary = f"Open pull requests: {len(pulls)}"
    out.human(summary)
    for pull in pulls:
        out.human(f"#{pull['number']:<7} {pull['updated_at'][:10]}  {pull['title']} ({pull['author']})")
    out.summary(summary)
    out.result(pulls)


if __name__ == "__main__":
    rote.main(__file__)
