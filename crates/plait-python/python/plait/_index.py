"""The index, and everything that is done with one."""

import functools
import os
from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from datetime import date
from typing import Any, Literal, Self, Unpack

from plait import _native
from plait._answers import Answer, AnswerStream
from plait._evaluation import Evaluation, Tuning, question_file
from plait._native import Caller
from plait._options import (
    AddOptions,
    AskOptions,
    EvaluateOptions,
    Names,
    PathOptions,
    SearchOptions,
    TuneOptions,
)
from plait._parts import Authorizer, Model, Parts, Reranker
from plait._progress import Follow, Follower
from plait._results import CheckReport, Fetched, Info, Report, SearchResult
from plait._threads import in_thread
from plait._values import Id, StrPath, Vector, check_lengths, id_of, ids_of, located, paired, rows

Records = Iterable[Mapping[str, Any]]
Questions = StrPath | Records

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork,
        after_in_child=_native.after_fork,
    )


class Index:
    """Documents, searched by words, identifiers and meaning, within what a caller may see.

    Any number of threads and processes may use one index. Every call sees all writes that returned
    before it. Long calls take `progress`: a function that hears a `Progress`, or whether to show a
    line on standard error, which by default a terminal or a notebook gets.
    """

    def __init__(
        self,
        location: StrPath,
        model: Model = "auto",
        *,
        access: Literal["open", "restricted"] | None = None,
        create: bool = True,
        reranker: Reranker | None = None,
        authorizer: Authorizer | None = None,
    ) -> None:
        """Opens the index in a folder or at a cluster's URL, after making it if there is none.

        `model` is a hub name, a folder, `"english"`, `"NAME@URL"` or your own function from texts
        to vectors. `None` or `"none"` is no model, which downloads nothing. With `"auto"`, a new
        index gets the default model and an existing one keeps its own.

        A new index is restricted if the first call that adds documents has any `allow` or tenant.
        `access` settles it beforehand.

        `reranker(query, passages)` gives the scores for `rerank=True`; above zero is an answer.
        `authorizer(caller, ids)` gives those documents that may be released. The index does not
        remember either of them.
        """
        self._location = located(location)
        self._parts = Parts(model, reranker, authorizer)
        keywords = {"access": access, **self._parts.lend_functions()}
        self._native = _native.Index(self._location, self._parts.lend_model(), create, keywords)

    def search(
        self,
        query: str = "",
        *,
        vector: Vector | None = None,
        caller: Caller | None = None,
        **options: Unpack[SearchOptions],
    ) -> SearchResult:
        """Finds the evidence for `query` among the documents that `caller` may see.

        The query is always plain text. A `vector` is used in place of the model's. A restricted
        index needs a `caller`. The usual options are `k`, `filter`, `mode`, `rerank`, `max_tokens`
        and `explain`; `SearchOptions` has them all.
        """
        return SearchResult(*self._native.search(query, vector, caller, options))

    def search_many(
        self,
        queries: Iterable[str],
        *,
        vectors: Iterable[Vector] | None = None,
        caller: Caller | None = None,
        progress: Follow = None,
        **options: Unpack[SearchOptions],
    ) -> list[SearchResult]:
        """Does `search` for each query, on all cores, and gives the results in order."""
        if isinstance(queries, str):
            raise TypeError("this takes a list of queries; use search for one")
        asked = ((it, None) for it in queries) if vectors is None else paired(queries, vectors)
        with Follower(progress) as follower:
            answers = self._native.search_many(list(asked), caller, options, follower)
        return [SearchResult(*parts) for parts in answers]

    def ask(
        self,
        question: str,
        *,
        vector: Vector | None = None,
        caller: Caller | None = None,
        on_text: Callable[[str], object] | None = None,
        **options: Unpack[AskOptions],
    ) -> Answer:
        """Answers from the evidence that `caller` may see, and checks the citations.

        The model at `llm` gets the question and the hits, and is not called when there is no
        evidence. Without one, the answer is the hits' best sentences. `on_text` hears each piece
        of the answer as it is written.
        """
        fields, parts = self._native.ask(
            (question, vector), caller, options, on_text, Follower(False)
        )
        return Answer(fields, SearchResult(*parts))

    def ask_stream(
        self,
        question: str,
        *,
        vector: Vector | None = None,
        caller: Caller | None = None,
        **options: Unpack[AskOptions],
    ) -> AnswerStream:
        """Starts `ask`, and gives the pieces of its answer to `for` or `async for`."""
        ask = functools.partial(self.ask, question, vector=vector, caller=caller, **options)
        return AnswerStream(lambda on_text: ask(on_text=on_text))

    def get(
        self, id: Id, *, caller: Caller | None = None, as_of: date | str | None = None
    ) -> Fetched | None:
        """The document or passage with this id. A forbidden id gives None, like an unknown one."""
        fields = self._native.get(id_of(id), caller, as_of)
        return None if fields is None else Fetched(fields)

    def add(
        self,
        records: Records | Mapping[str, Any] | AsyncIterable[Mapping[str, Any]],
        *,
        vectors: Iterable[Vector] | None = None,
        strict: bool = True,
        progress: Follow = None,
        **options: Unpack[AddOptions],
    ) -> Report:
        """Adds documents, or replaces those of the same id. Only text that is new is embedded.

        `records` may be a data frame or a generator, and for `aadd` an async generator. Each has
        `id` and `text`, and perhaps `title`, `allow`, `tenant`, `vector` and more; unknown fields
        are metadata. `vectors` may hold the records' vectors instead, as the rows of an array.

        A record that breaks a rule is skipped, and `SkippedError` is raised once the others are
        in. Without `strict`, that is a warning.
        """
        given = rows(records)
        if vectors is not None:
            check_lengths([records] if isinstance(records, Mapping) else records, vectors)
            given = ({**record, "vector": vector} for record, vector in paired(given, vectors))
        with Follower(progress) as follower:
            report = self._native.add(given, options, follower)
        return Report(report)._announce(strict)

    def add_path(
        self,
        path: StrPath | Iterable[StrPath],
        *,
        strict: bool = False,
        progress: Follow = None,
        **options: Unpack[PathOptions],
    ) -> Report:
        """Adds files, and syncs folders: what has left a folder since the last time is removed.

        A file that cannot be read is skipped with a warning, or under `strict` with `SkippedError`
        once the others are in.
        """
        paths = [path] if isinstance(path, str | os.PathLike) else path
        with Follower(progress) as follower:
            report = self._native.add_paths([*map(os.path.expanduser, paths)], options, follower)
        return Report(report)._announce(strict)

    def delete(self, ids: Id | Iterable[Id], *, tenant: str | None = None) -> list[str]:
        """Deletes documents, in a folder all at once. Gives the ids that were not there."""
        return self._native.delete(ids_of(ids), tenant)

    def set_access(
        self, ids: Id | Iterable[Id], allow: Names, *, tenant: str | None = None
    ) -> list[str]:
        """Replaces the readers of documents, and embeds nothing. Gives the ids that were not there.

        `allow=[]` is nobody. It holds for every search that starts afterwards, in any process.
        """
        return self._native.set_access(ids_of(ids), allow, tenant)

    def restrict(self, allow: Names, *, tenant: str | None = None) -> int:
        """Makes an open index restricted, with these readers for all. Gives how many documents."""
        return self._native.restrict(allow, tenant)

    def evaluate(
        self,
        questions: Questions,
        *,
        caller: Caller | None = None,
        progress: Follow = None,
        **options: Unpack[EvaluateOptions],
    ) -> Evaluation:
        """Compares pipelines on judged questions, and says which stage lost the evidence.

        `questions` is a file of them, a BEIR folder, or records such as
        `{"text": "Can I return it?", "relevant": ["kb/returns.md"]}`.
        """
        with question_file(questions) as path, Follower(progress) as follower:
            return Evaluation(*self._native.evaluate(path, caller, options, follower))

    def tune(
        self,
        questions: Questions,
        *,
        caller: Caller | None = None,
        save: bool = False,
        **options: Unpack[TuneOptions],
    ) -> Tuning:
        """Fits fusion to judged questions. `save` keeps the result, unless it is worse held out."""
        with question_file(questions) as path, Follower(False) as follower:
            return Tuning(*self._native.tune(path, caller, save, options, follower))

    def info(self) -> Info:
        """What the index is and holds, for all tenants."""
        return Info(self._native.info())

    def check(self) -> CheckReport:
        """Reads the whole index and checks it."""
        return CheckReport(self._native.check())

    def compact(self) -> None:
        """Removes every trace of deleted and replaced documents from the index's files."""
        self._native.compact()

    def copy_to(self, location: StrPath, *, progress: Follow = None) -> None:
        """Copies the index to a new folder or URL, and embeds nothing. Searches may go on.

        If a copy to or from a cluster is interrupted, the same call takes it up again.
        """
        with Follower(progress) as follower:
            self._native.copy_to(located(location), follower)

    def drop(self) -> None:
        """Closes the index and removes it, with all its documents."""
        self._native.drop()

    def close(self) -> None:
        """Lets go of the index's files. No write depends on this."""
        self._native.close()

    asearch = in_thread(search)
    asearch_many = in_thread(search_many)
    aask = in_thread(ask)
    aget = in_thread(get)
    aadd = in_thread(add)
    aadd_path = in_thread(add_path)
    adelete = in_thread(delete)
    aset_access = in_thread(set_access)
    aevaluate = in_thread(evaluate)
    atune = in_thread(tune)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[object, ...]]:
        reopen = functools.partial(type(self), create=False, **self._parts.functions)
        return reopen, (self._location, self._parts.model)

    def __repr__(self) -> str:
        return f"Index({self._native.location!r})"
