"""One line a finding: `path:line:column: CODE message`."""

from rflint.records.findings import Finding
from rflint.records.runs import CheckRun
from rflint.report.context import Context


def render_check(run: CheckRun, context: Context) -> str:
    return "".join(headline(finding, context) + "\n" for finding in run.findings)


def headline(finding: Finding, context: Context) -> str:
    place = context.styled(f"{context.locate(finding.place)}:", "bold")
    return f"{place} {context.styled(finding.code, 'error')} {context.styled(finding.message)}"
