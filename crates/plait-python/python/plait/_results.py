"""What calls return. Every `to_dict()` gives what the command prints with `--json`."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from plait import _display
from plait._native import Details, Hit
from plait.errors import PlaitWarning, SkippedError

if TYPE_CHECKING:
    import pandas

Outcome = Literal["evidence", "no_evidence", "empty_query"]

HIT_COLUMNS = [
    "id",
    "document",
    "title",
    "text",
    "score",
    "ranks.exact",
    "ranks.lexical",
    "ranks.dense",
    "start",
    "end",
]
MAX_PROBLEMS_SHOWN = 5


class SearchResult:
    """The answer to a search. It is also a sequence of its hits, and false if there are none."""

    __slots__ = ("_details", "hits", "near_misses", "outcome")

    def __init__(
        self,
        outcome: Outcome,
        hits: list[Hit],
        near_misses: list[Hit],
        details: Details | dict[str, Any],
    ) -> None:
        self.outcome = outcome
        """Whether there is evidence."""
        self.hits = hits
        """The evidence, best first."""
        self.near_misses = near_misses
        """The best candidates, when the outcome is `no_evidence`."""
        self._details = details

    @property
    def route(self) -> Literal["lookup", "hybrid", "lexical", "dense", "none"]:
        """Which branches ran."""
        return self._rest()["route"]  # type: ignore[no-any-return]

    @property
    def confidence(self) -> float:
        """From 0 to 1, how strongly the raw signals say that the evidence is there."""
        return float(self._rest()["confidence"])

    @property
    def missing_identifiers(self) -> list[str]:
        """The identifiers that are in the query and in no visible document."""
        return list(self._rest()["missing_identifiers"])

    @property
    def left_out(self) -> list[dict[str, str]]:
        """The documents that a hit requires and that did not fit."""
        return list(self._rest().get("left_out", ()))

    @property
    def warnings(self) -> list[str]:
        """The texts that a model could not read to their end."""
        return list(self._rest().get("warnings", ()))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that were used."""
        return dict(self._rest()["settings"])

    @property
    def timings_ms(self) -> dict[str, float]:
        """How long each stage took."""
        return dict(self._rest()["timings_ms"])

    @property
    def trace(self) -> list[dict[str, Any]] | None:
        """What each stage passed on and dropped, after `explain=True`."""
        return self._rest().get("trace")

    def to_dict(self) -> dict[str, Any]:
        """The response as the other interfaces give it."""
        return deepcopy(self._rest()) | {
            "hits": [hit.to_dict() for hit in self.hits],
            "near_misses": [hit.to_dict() for hit in self.near_misses],
        }

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each hit, with columns such as `ranks.dense` and `metadata.region`."""
        return _display.data_frame([hit.to_dict() for hit in self.hits], HIT_COLUMNS)

    def _rest(self) -> dict[str, Any]:
        details = self._details
        if isinstance(details, Details):
            self._details = details = details.to_dict()
        return details

    def __len__(self) -> int:
        return len(self.hits)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    @overload
    def __getitem__(self, position: int) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> list[Hit]: ...
    def __getitem__(self, position: int | slice) -> Hit | list[Hit]:
        return self.hits[position]

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.outcome, self.hits, self.near_misses, self._rest())

    def __repr__(self) -> str:
        name, hits = ("near_misses", self.near_misses) if self.near_misses else ("hits", self.hits)
        lines = "".join(f"\n    {hit!r}," for hit in hits) + ("\n" if hits else "")
        return f"SearchResult(outcome={self.outcome!r}, {name}=[{lines}])"

    def _repr_html_(self) -> str:
        notes = [self.outcome.replace("_", " ").capitalize(), f"confidence {self.confidence:.2f}"]
        notes += [f"route {self.route}", f"{self.timings_ms['total']:.1f} ms"]
        notes += [f"no document has {name}" for name in self.missing_identifiers]
        notes += ["these are near misses"] if self.near_misses else []
        return _display.hits_html(self.hits or self.near_misses, " · ".join(notes))


class Fields:
    """A JSON object whose keys are attributes."""

    def __init__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)

    def to_dict(self) -> dict[str, Any]:
        """The fields as the other interfaces give them."""
        return deepcopy(vars(self))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        shown = (f"{name}={_display.shortened(repr(it), 200)}" for name, it in vars(self).items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        return _display.fields_html(vars(self))


class Fetched(Fields):
    """A document, or one passage of it."""

    id: str
    document: str
    title: str | None
    text: str
    start: int
    end: int
    lines: list[int]
    metadata: dict[str, Any]
    series: str | None
    effective_from: str | None
    effective_until: str | None
    in_force: bool
    """False if it is superseded, expired or yet to take effect, so that a search leaves it out."""


class Report(Fields):
    """What adding documents did."""

    added: int
    changed: int
    unchanged: int
    removed: int
    passages: int
    embedded: int
    """How many passages the model had to read."""
    files: int
    skipped: list[str]
    """For each file or document that was not taken in: which, why, and what to do."""
    warnings: list[str]

    @property
    def planned(self) -> list[dict[str, Any]]:
        """What a dry run would have done."""
        return list(vars(self).get("planned", ()))

    @property
    def contexts(self) -> dict[str, Any] | None:
        """Under `contextualize`, how many contexts were `written`, and their `usage` of tokens."""
        return vars(self).get("contexts")

    def _announce(self, strict: bool) -> Self:
        """Makes sure that problems are noticed, even if nobody reads the report."""
        if self.warnings:
            warnings.warn(_listed(self.warnings), PlaitWarning, stacklevel=3)
        if self.skipped:
            message = (
                f"{len(self.skipped)} skipped, and the rest taken in:\n{_listed(self.skipped)}"
            )
            if strict:
                raise SkippedError(message, self)
            warnings.warn(message, PlaitWarning, stacklevel=3)
        return self


def _listed(problems: list[str]) -> str:
    more = len(problems) - MAX_PROBLEMS_SHOWN
    rest = [f"and {more} more, which the report lists"] if more > 0 else []
    return "\n".join(problems[:MAX_PROBLEMS_SHOWN] + rest)


class Info(Fields):
    """What an index is and holds."""

    format: int
    generation: int
    access: Literal["open", "restricted"] | None
    model: dict[str, str] | None
    context_model: str | None
    dimension: int | None
    tenants: int
    documents: int
    passages: int
    segments: int
    bytes: int


class CheckReport(Fields):
    """What checking an index found. It is sound if there are no `problems`."""

    problems: list[str]
    rebuilt_segments: int
