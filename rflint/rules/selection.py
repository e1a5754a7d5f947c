"""Which rules are on. As in ruff, the more exact selector wins, and the command line wins over settings."""

from collections.abc import Iterable

from rflint.project.settings import Options, Settings, SettingsError, Table
from rflint.results.wording import near_miss
from rflint.rules import DEFAULT_CODES, RULES, find_rule


def expand(selector: str) -> frozenset[str]:
    """The codes that a code, a name, a prefix or `ALL` stands for. There are none if it is unknown."""
    word = selector.strip().upper()
    if rule := find_rule(selector.strip().replace("_", "-")):
        return frozenset({rule.code})
    return frozenset(
        code for code in RULES if word == "ALL" or (word.startswith("RF") and code.startswith(word))
    )


def advice_on(selector: str) -> str:
    meant = near_miss(selector.lower(), [rule.name for rule in RULES.values()])
    return f"did you mean `{meant}`?" if meant else "`rflint rule` lists the rules"


def _codes(selectors: Iterable[str], where: str) -> list[frozenset[str]]:
    groups = []
    for selector in selectors:
        if not (codes := expand(selector)):
            raise SettingsError(f"{where}unknown rule `{selector}`; {advice_on(selector)}")
        groups.append(codes)
    return groups


def _apply(codes: frozenset[str], layer: Options | Table, where: str) -> frozenset[str]:
    if layer.select is not None:
        codes = frozenset({"RF001"})  # a file that was not read must not pass for clean
    steps = [(group, True) for group in _codes((*(layer.select or ()), *layer.extend_select), where)]
    steps += [(group, False) for group in _codes(layer.ignore, where)]
    for group, wanted in sorted(steps, key=lambda step: -len(step[0])):
        codes = codes | group if wanted else codes - group
    return codes


def selected_codes(settings: Settings, options: Options) -> frozenset[str]:
    """The codes of the enabled rules. Raises `SettingsError` for an unknown rule."""
    where = f"{settings.file}: "
    for selectors in settings.table.per_file_ignores.values():
        _codes(selectors, where)
    return _apply(_apply(frozenset(DEFAULT_CODES), settings.table, where), options, "")


def codes_ignored_in(settings: Settings, path: str) -> frozenset[str]:
    return frozenset().union(*map(expand, settings.ignored_in(path)))
