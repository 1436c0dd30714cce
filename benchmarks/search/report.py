"""Turns the figures of the latest runs into the table and the plot of docs/benchmarks.md."""

import json
import re
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from .corpus import REAL_PASSAGES, SHARES
from .engines import BINDING, BM25S, DATA, HYBRID_PEERS, IN_MEMORY, PLAIT, QDRANT, ROOT
from .races import AUTO, ONE_THREAD, Figures, fastest_peer
from .recall import ENOUGH

PAGE, PLOT = ROOT / "docs/benchmarks.md", ROOT / "docs/images/search-speed.svg"
COLUMNS = [PLAIT, BINDING, *HYBRID_PEERS, IN_MEMORY, BM25S]
COLOURS = ["#d95f02", "#f2a766", "#1b6ca8", "#7fb2d9", "#b3b3b3", "#666666"]
LARGE = 2_000_000

Row = dict[str, dict[str, Any]]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.3f}"


def cell(numbers: dict[str, Any]) -> str:
    if "value" in numbers:
        return number(numbers["value"])
    times = f"{number(numbers['p50'])} / {number(numbers['p95'])} / {1000 / numbers['mean']:,.0f}"
    return f"{times} ({numbers['recall']:.3f})" if "recall" in numbers else times


def line(title: str, row: Row, verdict: str = "") -> str:
    cells = (cell(row[name]) if name in row else "" for name in COLUMNS)
    return f"| {title} | {' | '.join(cells)} | {verdict} |"


def heading(title: str) -> str:
    return line(f"**{title}**", {})


def judged(claim: str, is_met: bool, target: str) -> str:
    return f"{claim} ({target})" if is_met else f"**{claim} ({target}: missed)**"


def lead(row: Row, target: int, over: Row | None = None) -> str:
    """How many times plait's time or size goes into the best peer's."""
    key = "value" if "value" in row[PLAIT] else "mean"
    peer = fastest_peer(over or row, key)
    if not peer:
        return ""
    ratio = (over or row)[peer][key] / row[PLAIT][key]
    is_met = ratio >= target and row[PLAIT].get("recall", 1) >= ENOUGH
    verdict = judged(f"{ratio:.2f}x", is_met, f"{target}x")
    if BINDING not in row:
        return verdict
    return f"{verdict}; {row[peer][key] / row[BINDING][key]:.2f}x from Python"


def growth(row: Row, base: Row, most: int, of: str) -> str:
    key = "value" if "value" in row[PLAIT] else "mean"
    ratio = row[PLAIT][key] / base[PLAIT][key]
    return judged(f"{ratio:.1f}x {of}", ratio <= most, f"at most {most}x")


def only(row: Row, names: list[str]) -> Row:
    return {name: row[name] for name in names if name in row}


def on_one_thread(run: Figures) -> str:
    peers = run["hybrid 100%"]
    mean, peer = peers[ONE_THREAD]["mean"], fastest_peer(peers)
    verdict = f"{peers[peer]['mean'] / mean:.2f}x" if peer else ""
    return line("hybrid at 100%, held to one thread", {PLAIT: peers[ONE_THREAD]}, verdict)


def main_rows(run: Figures) -> Iterator[str]:
    for race, title in {
        "hybrid": "Hybrid search, vector given",
        "auto": "The same in the default mode, `auto`",
        "text": "Hybrid search from the query's text",
        "lexical": "Lexical search",
    }.items():
        yield heading(title)
        for share in SHARES:
            peers = run[f"{'hybrid' if race == 'auto' else race} {share}"]
            row = {PLAIT: peers[AUTO]} if race == "auto" else peers
            yield line(f"caller sees {share}", row, lead(row, 2, peers))
    yield heading("Other searches")
    yield on_one_thread(run)
    lookup, hybrid = run["lookup 100%"], {"hybrid": run["hybrid 100%"][PLAIT]}
    yield line("an identifier, against hybrid at 100%", lookup, lead(lookup, 5, hybrid))
    yield line("a caller in 5 of 200 groups, warm", run["warm"])
    for name, title in {
        "first": "their first search",
        "written": "the first after a write",
    }.items():
        yield line(title, run[name], growth(run[name], run["warm"], 5, "warm"))
    yield heading("Building and size")
    with_vectors = only(run["build"], [PLAIT, *HYBRID_PEERS])
    yield line("from vectors, s", run["build"], lead(with_vectors, 4))
    yield line(
        "2,000 passages from text, s", run["build from text"], lead(run["build from text"], 2)
    )
    yield line("one durable upsert", run["upsert"])
    yield line("peak memory in building, MB", run["build memory"])
    memory = run["memory"]
    yield line("in searching, against Qdrant's, MB", memory, lead(only(memory, [PLAIT, QDRANT]), 2))
    yield line("size on disk, MB", run["disk"])


def large_rows(run: Figures, base: Figures) -> Iterator[str]:
    yield heading(f"{LARGE:,} passages")
    for share in SHARES:
        row, before = run[f"hybrid {share}"], base[f"hybrid {share}"]
        verdicts = [lead(row, 1), growth(row, before, 11, "the time")]
        yield line(f"hybrid, caller sees {share}", row, "; ".join(filter(None, verdicts)))
    yield on_one_thread(run)
    memory, opening = run["memory"], run["open"]
    yield line(
        "peak memory in searching, MB", memory, growth(memory, base["memory"], 11, "as much")
    )
    verdict = judged("", opening[PLAIT]["value"] < 100, "under 100")
    yield line("opening, ms", opening, verdict.replace("** ", "**").strip())
    yield line("the first search after that, ms", run["first search"])
    yield line("peak memory in building, MB", run["build memory"])
    yield line("size on disk, MB", run["disk"])


def one_shot_rows(run: Figures) -> Iterator[str]:
    yield heading("Python's documentation, default model")
    yield line("`plait index`, s", run["index"])
    slowest = run["search"][PLAIT]["p95"]
    verdict = judged(f"p95 {slowest:.0f} ms", slowest <= 200, "at most 200")
    yield line("a whole `plait search` process", run["search"], verdict)


def plot(run: Figures) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "plait", "font.size": 9})
    figure = Figure(figsize=(9, 3), layout="constrained")
    axes = figure.subplots()
    for place, (name, colour) in enumerate(zip(COLUMNS, COLOURS, strict=False)):
        if name in run["hybrid 100%"]:
            rates = [1000 / run[f"hybrid {share}"][name]["mean"] for share in SHARES]
            places = [group + (place - 2.5) * 0.155 for group in range(len(SHARES))]
            bars = axes.bar(places, rates, 0.145, label=name, color=colour)
            axes.bar_label(bars, fmt="{:,.0f}", fontsize=6)
    axes.set_xticks(range(len(SHARES)), [f"caller sees {share}" for share in SHARES])
    axes.set_ylabel("hybrid searches a second")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def publish(name: str, figures: Figures) -> None:
    """Keeps a run's figures, and writes the page's first table from the latest run of each kind."""
    (DATA / f"figures-{name}.json").write_text(json.dumps(figures))
    runs = {path.stem: json.loads(path.read_text()) for path in DATA.glob("figures-*.json")}
    base, large = runs.get(f"figures-{REAL_PASSAGES}"), runs.get(f"figures-{LARGE}")
    rows = [
        f"| | {' | '.join(COLUMNS)} | plait's lead (target) |",
        "|---" * (len(COLUMNS) + 2) + "|",
    ]
    if base:
        plot(base)
        rows += [*main_rows(base), *(large_rows(large, base) if large else [])]
    if "figures-one-shot" in runs:
        rows += one_shot_rows(runs["figures-one-shot"])
    table = "".join(f"{row}\n" for row in rows)
    print(table)
    PAGE.write_text(re.sub(r"(?m)(^\|.*\n)+", lambda _: table, PAGE.read_text(), count=1))
