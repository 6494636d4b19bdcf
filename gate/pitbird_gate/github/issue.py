"""One issue for each gate's drift checks: opened by a drift or an error, kept up to date, and closed by a pass."""

from urllib.parse import quote

from pitbird.domain.values import digest
from pitbird_gate.github.api import Api
from pitbird_gate.github.comment import COMMENT_LIMIT, login_of, own_login
from pitbird_gate.github.event import Event
from pitbird_gate.report import markdown
from pitbird_gate.report.view import View


def keep_issue(api: Api, event: Event, view: View, author: str | None) -> str:
    """Says what it did."""
    record, author = view.record, author or own_login(api)
    marker = f"<!-- pitbird-drift:{digest(record.gate)[:12]} -->"
    ending = (f"\n[Logs and the full report]({event.run_url})\n" if event.run_url else "") + f"\n{marker}"
    trouble = record.verdict in ("block", "error") or any(finding.rule == "served_model" for finding in record.findings)
    fields = {
        "title": f"Pitbird drift check: {record.gate}"[:200],
        "body": markdown.render(view, COMMENT_LIMIT - len(ending.encode())) + ending,
    }
    for issue in api.pages(f"{api.repository}/issues?state=all&creator={quote(author)}"):
        # The list holds pull requests too, and anyone can paste the marker.
        ours = "pull_request" not in issue and login_of(issue) == author.lower()
        if ours and (issue.get("body") or "").rstrip().endswith(marker):
            number = int(issue["number"])
            api.call("PATCH", f"{api.repository}/issues/{number}", fields | {"state": "open" if trouble else "closed"})
            return f"Issue {number} is up to date, and {'open' if trouble else 'closed'}."
    if not trouble:
        return "There is no drift, and no issue."
    return f"Opened issue {int(api.call('POST', f'{api.repository}/issues', fields)['number'])}."
