"""One line a finding: `path:line:column: CODE message`."""

from rflint.report.context import Context
from rflint.results.checks import CheckRun
from rflint.results.findings import Finding


def render_check(result: CheckRun, context: Context) -> str:
    return "".join(headline(finding, context) + "\n" for finding in result.findings)


def headline(finding: Finding, context: Context) -> str:
    place = context.styled(f"{context.locate(finding.place)}:", "bold")
    return f"{place} {context.styled(finding.code, 'error')} {context.styled(finding.message)}"
