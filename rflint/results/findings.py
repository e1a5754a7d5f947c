"""What checking a file gives."""

from __future__ import annotations

from itertools import chain

from msgspec import Struct, structs

from rflint.results.places import BlindSpot, Place
from rflint.results.runs import RunOutcome


class Note(Struct, frozen=True):
    place: Place
    text: str


class Edit(Struct, frozen=True):
    """Text to put in place of a range."""

    place: Place
    text: str


class Fix(Struct, frozen=True):
    """Edits that remove a finding, as an analysis of the edited source has shown."""

    title: str
    edits: tuple[Edit, ...]
    changes_weights: bool = False  # a weight gets another shape, so saved checkpoints will no longer load


class Finding(Struct, frozen=True):
    code: str
    name: str
    place: Place
    message: str
    model: str | None = None
    label: str = ""  # beside the carets
    notes: tuple[Note, ...] = ()
    picture: str = ""  # preformatted lines
    help: str = ""
    witness: tuple[int, ...] | None = None
    fix: Fix | None = None
    layer: str = ""  # the name of the faulty layer, since a line may build many
    is_at_given_size: bool = False  # the model fails at a size that it gets, and not just at some
    run: str | None = None  # the command line of the first run that has it
    configs: tuple[str, ...] = ()  # the configuration files that this run read, relative to the project


class Coverage(Struct, frozen=True):
    """How much of one model was seen. With no blind spots it was traced fully."""

    name: str
    place: Place
    blind_spots: tuple[BlindSpot, ...] = ()
    convolutions: int = 0  # those that the input was traced through
    is_built: bool = True  # if not, its blind spot says why


class Dependencies(Struct, frozen=True):
    """Everything that a result depends on, apart from settings."""

    files: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()  # dotted names given to the resolver, found or not
    searches: tuple[tuple[str, str], ...] = ()  # (package, name) given to `Resolver.modules_defining`
    mentions: tuple[str, ...] = ()  # words given to `Resolver.files_mentioning`
    probes: tuple[str, ...] = ()  # paths of which only the existence was asked
    folders: tuple[str, ...] = ()  # that were listed
    suffixes: tuple[str, ...] = ()  # given to `Resolver.files_ending`
    path_imports: tuple[tuple[str, tuple[str, ...]], ...] = ()  # imports, each with an edited `sys.path`

    def __or__(self, other: Dependencies) -> Dependencies:
        return self.union(other)

    def union(self, *others: Dependencies) -> Dependencies:
        kinds = zip(*map(structs.astuple, (self, *others)), strict=True)
        return Dependencies(*[tuple(dict.fromkeys(chain(*each))) for each in kinds])


class FileResult(Struct, frozen=True):
    path: str
    findings: tuple[Finding, ...] = ()
    models: tuple[Coverage, ...] = ()
    internal_errors: tuple[str, ...] = ()  # bugs in rflint, each of which cost one model
    dependencies: Dependencies = Dependencies()
    used_ignores: tuple[Place, ...] = ()  # in any file
    missing_packages: tuple[str, ...] = ()  # that the code used, and that were not found
    # The definitions of the models that have a finding only at an input size that rflint made up.
    unfed: tuple[Place, ...] = ()
    run: RunOutcome | None = None
    unchecked_runs: int = 0  # of this script, past the limit
