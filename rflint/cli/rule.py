"""`rflint rule`."""

from argparse import Namespace

from rflint.cli import terminal
from rflint.rules import RULES, find_rule
from rflint.rules.selection import advice_on


def execute(given: Namespace) -> int:
    if given.rule is None:
        width = max(len(rule.name) for rule in RULES.values())
        for each in RULES.values():
            terminal.emit(f"{each.code}  {each.name:{width}}  {each.default:11}  {each.summary}\n")
    elif rule := find_rule(given.rule):
        terminal.emit(rule.explanation())
    else:
        raise terminal.UsageError(f"unknown rule `{given.rule}`; {advice_on(given.rule)}")
    return terminal.CLEAN
