"""Puts a finding where the user would edit, with notes for the calls that led there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rflint.graph import operations as ops
from rflint.graph.model import Model
from rflint.graph.nodes import Layer, Node
from rflint.results.findings import Finding, Note
from rflint.results.places import CALLED_FROM, BlindSpot, Place, Site
from rflint.rules.catalogue import RULES
from rflint.rules.diagnosis import Deferred, Diagnosis, Suggestion

MAX_CALL_NOTES = 3


@dataclass(frozen=True, slots=True)
class Position:
    """The place of a finding, with the calls that led there."""

    model: Model
    place: Place
    chain: tuple[Place, ...]
    calls: tuple[Note, ...] = ()
    layer: str = ""

    def report(
        self,
        code: str,
        message: str,
        *,
        label: str = "",
        notes: Iterable[Note] = (),
        picture: str = "",
        witness: tuple[int, ...] | None = None,
        suggestions: Iterable[Suggestion] | Callable[[], Iterable[Suggestion]] = (),
        also: Iterable[Node | Layer] = (),
    ) -> Diagnosis:
        """A diagnosis here. An ignore comment on the line of anything in `also` silences it too."""
        notes = tuple(dict.fromkeys((*notes, *self.calls)))
        name, model = RULES[code].name, self.model.name
        finding = Finding(
            code, name, self.place, message, model, label, notes, picture, witness=witness, layer=self.layer
        )
        chain = (*self.chain, *(place for part in also for place in _places(_sites(part))))
        return Diagnosis(finding, tuple(dict.fromkeys(chain)), Deferred(suggestions))


def at_model(model: Model) -> Position:
    """The position of the model's `class`, `def` or assignment."""
    return Position(model, model.place, (model.place,))


def at_layer(model: Model, part: Node | Layer, *, breaks_contract: bool = False) -> Position | None:
    """The position of the layer's constructor or, for a node without one, of its call.

    In code outside the project there is none, unless the fault breaks what the user declared: then it is
    the user's own line.
    """
    return _position(model, part, _sites(part), breaks_contract)


def at_call(model: Model, node: Node, *, breaks_contract: bool = False) -> Position | None:
    """The position where the node was applied, which suits a merge. Otherwise like `at_layer`."""
    return _position(model, node, _sites(node)[::-1], breaks_contract)


def note_on(part: Node | Layer, text: str) -> tuple[Note, ...]:
    """A note at the layer's constructor, or none if it has no place."""
    return tuple(Note(site.place, text) for site in _sites(part)[:1])


def label_of(part: Node | Layer) -> str:
    """The user's name for the layer or operation: "Conv2d"."""
    layer = part if isinstance(part, Layer) else part.layer
    if layer is not None:
        return layer.label
    assert isinstance(part, Node)
    if isinstance(part.operation, ops.Pointwise) and part.operation.expects:
        return "this call"
    return f"the {type(part.operation).__name__.lower()}"


def unverified(model: Model, target: str, blind_spot: BlindSpot | None = None, reason: str = "") -> Diagnosis:
    """RF003 for a declared target such as "min-rf=128". By default it blames the first blind spot."""
    if blind_spot is None and not reason:
        blind_spot = model.graph.raised or next(iter(model.graph.blind_spots), None)
    reason = reason or (blind_spot.reason if blind_spot else "the model's output could not be traced")
    places = list(blind_spot.site.chain()) if blind_spot and blind_spot.site else []
    blocked = dict.fromkeys((*places[:1], *[place for place in places if model.owns(place)][:1]))
    texts = ("the analysis is blocked here", "reached from here")
    advice = (blind_spot and blind_spot.hint) or _what_would_help(model, blind_spot)
    return at_model(model).report(
        "RF003",
        f"`{target}` of {model.title} cannot be verified: {reason}",
        notes=map(Note, blocked, texts),
        suggestions=[Suggestion(advice), Suggestion("remove the target")],
    )


def _what_would_help(model: Model, blind_spot: BlindSpot | None) -> str:
    if not model.declared:
        return "declare `input=` so that the model can be traced"
    if blind_spot is None or blind_spot.kind in ("raises", "refused"):
        return "check that the model runs on the declared input"
    return "declare the target on the parts before and after the line that blocks it"


def _sites(part: Node | Layer) -> list[Site]:
    """The site where the layer was built, then the one where it was applied."""
    sites = [part.origin] if isinstance(part, Layer) else [part.layer and part.layer.origin, part.site]
    return [site for site in sites if site]


def _places(sites: Iterable[Site]) -> list[Place]:
    return [place for site in sites for place in site.chain()]


def _position(
    model: Model, part: Node | Layer, sites: Sequence[Site], breaks_contract: bool
) -> Position | None:
    layer = part if isinstance(part, Layer) else part.layer
    name = layer.name if layer else ""
    places = _places(sites[:1])
    chain = (*_places(sites), model.place)
    if places and model.owns(places[0]):
        lines = {(place.path, place.line): place for place in places if model.owns(place)}
        callers = [place for place in list(lines.values())[1:] if place != model.place][:MAX_CALL_NOTES]
        notes = tuple(Note(place, CALLED_FROM) for place in callers)
        return Position(model, places[0], chain, notes, name)
    if not breaks_contract:
        return None
    own = next((place for place in places if model.owns(place)), model.place)
    notes = tuple(Note(place, "it fails here") for place in places[:1])
    return Position(model, own, (own, *chain), notes, name)
