"""Times plait beside ONNX Runtime, fp32 and int8, with the same models, texts and threads.

    sudo apt-get install python3.11-doc
    pip install -r benchmarks/embedding-requirements.txt
    python benchmarks/embedding.py

Every time includes tokenizing. ONNX Runtime gets its transformer optimizer and the fastest of
several ways to batch and thread. The engines take turns, and each keeps its best round. The first
run also builds plait and exports the models to ONNX, under target/.
"""

import argparse
import functools
import json
import os
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
DOCS = Path("/usr/share/doc/python3.11/html/_sources")
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
RERANK_WINDOW = 32

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Model:
    name: str
    kind: str
    pooling: str
    length: int


MODELS = {
    "minilm": Model("sentence-transformers/all-MiniLM-L6-v2", "embedder", "mean", 256),
    "default": Model("ibm-granite/granite-embedding-97m-multilingual-r2", "embedder", "cls", 8192),
    "reranker": Model("cross-encoder/ms-marco-MiniLM-L6-v2", "reranker", "none", 512),
}


@dataclass(frozen=True)
class Work:
    """Passages to embed, queries to embed one by one, or passages to score for each query."""

    queries: list[str]
    passages: list[str]

    def calls(self) -> list[list[Any]]:
        if not self.queries:
            return [self.passages]
        return [[(query, text) for text in self.passages] or [query] for query in self.queries]


class Engine(Protocol):
    def run(self, work: Work) -> tuple[list[float], Floats]:
        """The seconds that each call took, and all outputs."""


class Plait:
    def __init__(self, program: Path, model: Model, threads: int) -> None:
        self.process = subprocess.Popen(
            [program, model.kind, model.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "RAYON_NUM_THREADS": str(threads)},
        )

    def run(self, work: Work) -> tuple[list[float], Floats]:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(vars(work)), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit("plait stopped; its message is above")
        answer = json.loads(line)
        return answer["seconds"], np.array(answer["outputs"], dtype=np.float32)


class Onnx:
    """Runs batches of similar length, `workers` at a time, which share `threads` between them."""

    def __init__(self, path: Path, model: Model, batch: int, workers: int, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads // workers
        # Its threads spin during a run as usual, but not on into the next engine's turn.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.names = [entry.name for entry in self.session.get_inputs()]
        self.map = ThreadPoolExecutor(workers).map if workers > 1 else map
        self.model, self.batch, self.workers = model, batch, workers

    def run(self, work: Work) -> tuple[list[float], Floats]:
        seconds, outputs = [], []
        for texts in work.calls():
            start = time.perf_counter()
            outputs.append(self.call(texts))
            seconds.append(time.perf_counter() - start)
        return seconds, np.concatenate(outputs)

    def call(self, texts: list[Any]) -> Floats:
        encodings = encode(self.model, texts)
        order = np.argsort([-len(encoding) for encoding in encodings])
        batches = [
            [encodings[index] for index in order[start : start + self.batch]]
            for start in range(0, len(order), self.batch)
        ]
        outputs: Floats = np.concatenate(list(self.map(self.forward, batches)))
        return outputs[np.argsort(order)]

    def forward(self, batch: list[Encoding]) -> Floats:
        arrays = np.zeros((len(INPUTS), len(batch), len(batch[0])), dtype=np.int64)
        for row, text in enumerate(batch):
            arrays[:, row, : len(text)] = text.ids, text.attention_mask, text.type_ids
        feed = {name: arrays[INPUTS.index(name)] for name in self.names}
        output: Floats = self.session.run(None, feed)[0]
        if self.model.pooling == "mean":
            return np.asarray((output * arrays[1, :, :, None].astype(np.float32)).sum(axis=1))
        return output[:, 0] if self.model.pooling == "cls" else output


@functools.cache
def tokenizer(model: Model) -> Tokenizer:
    loaded = Tokenizer.from_file(hf_hub_download(model.name, "tokenizer.json"))
    loaded.no_padding()
    loaded.enable_truncation(model.length)
    return loaded


def encode(model: Model, texts: list[Any]) -> list[Encoding]:
    if len(texts) == 1 and isinstance(texts[0], str):
        return [tokenizer(model).encode(texts[0])]
    return list(tokenizer(model).encode_batch_fast(texts))


def export(model: Model) -> dict[str, Path]:
    """The model as optimized ONNX graphs, by precision."""
    folder = TARGET / "onnx" / model.name.replace("/", "--")
    paths = {precision: folder / f"{precision}.onnx" for precision in ("fp32", "int8")}
    if paths["int8"].exists():
        return paths

    # These are slow to import, and only the first run needs them.
    import onnx
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModel, AutoModelForSequenceClassification

    loader: Any = AutoModel if model.kind == "embedder" else AutoModelForSequenceClassification
    network = loader.from_pretrained(model.name, dtype=torch.float32, attn_implementation="eager")
    names = INPUTS if network.config.model_type == "bert" else INPUTS[:2]

    class Positional(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *inputs: torch.Tensor) -> Any:
            return self.network(**dict(zip(names, inputs, strict=True)))[0]

    # The tracing exporter writes the patterns that ONNX Runtime's optimizer looks for.
    folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        Positional().eval(),
        tuple(torch.ones((2, 200), dtype=torch.int64).tril(150) for _ in names),
        paths["fp32"],
        input_names=names,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in names},
        dynamo=False,
    )
    heads, width = network.config.num_attention_heads, network.config.hidden_size
    optimized = optimize_model(str(paths["fp32"]), "bert", heads, width, opt_level=0)
    optimized.save_model_to_file(str(paths["fp32"]))
    quantize_dynamic(
        paths["fp32"],
        paths["int8"],
        per_channel=True,
        op_types_to_quantize=["MatMul", "Attention"],
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    return paths


def read_texts(folder: Path, count: int) -> tuple[list[str], list[str]]:
    """The FAQ's questions, and a fixed sample of passages made of whole paragraphs."""
    questions, passages = [], []
    for path in sorted(folder.rglob("*.txt")):
        text, passage = path.read_text(encoding="utf-8"), ""
        questions += re.findall(r"^(\w.*\?)\n---", text, re.MULTILINE)
        for paragraph in text.split("\n\n"):
            passage += paragraph + "\n\n"
            if len(passage) > 500:
                passages.append(passage.strip()[:1500])
                passage = ""
    if len(passages) < count or not questions:
        raise SystemExit(f"{folder} has too little text; install python3.11-doc or give --docs")
    return questions[:50], random.Random(0).sample(passages, count)


def fastest_onnx(path: Path, model: Model, threads: int, trial: Work) -> Onnx:
    plans = [(1, threads), (4, threads), (1, 1), (8, 1), (32, 1)]
    engines = [Onnx(path, model, batch, workers, threads) for batch, workers in plans]
    return min(engines, key=lambda engine: min(sum(engine.run(trial)[0]) for _ in range(2)))


def race(engines: dict[str, Engine], work: Work, rounds: int) -> dict[str, tuple[Floats, Floats]]:
    """For each engine, every call's best time, and the outputs."""
    runs = [{name: engine.run(work) for name, engine in engines.items()} for _ in range(rounds)]
    return {
        name: (np.min([run[name][0] for run in runs], axis=0), runs[0][name][1]) for name in engines
    }


def agreement(model: Model, outputs: Floats, reference: Floats) -> str:
    if model.kind == "reranker":
        errors = np.abs(outputs - reference)
        return f"logit error {errors.mean():.3f} mean, {errors.max():.3f} worst"
    lengths = np.linalg.norm(outputs, axis=1) * np.linalg.norm(reference, axis=1)
    cosines = (outputs * reference).sum(axis=1) / lengths
    return f"cosine {cosines.mean():.4f} mean, {cosines.min():.4f} worst"


def compare(model: Model, program: Path, options: argparse.Namespace) -> None:
    questions, passages = read_texts(options.docs, options.passages)
    if model.kind == "embedder":
        work, trial = Work([], passages), Work([], passages[:32])
    else:
        queries = questions[: max(1, len(passages) // RERANK_WINDOW)]
        work = Work(queries, passages[:RERANK_WINDOW])
        trial = Work(queries[:1], work.passages)
    tokens = sum(len(text) for texts in work.calls() for text in encode(model, texts))

    paths, threads = export(model), options.threads
    plait = Plait(program, model, threads)
    peers = {name: fastest_onnx(path, model, threads, trial) for name, path in paths.items()}
    results = race({"plait": plait, **peers}, work, options.rounds)
    speeds = {name: tokens / seconds.sum() for name, (seconds, _) in results.items()}

    print(f"\n{model.name}: {tokens} tokens, {threads} threads")
    for name, (_, outputs) in results.items():
        peer = peers.get(name)
        label = f"ONNX Runtime {name}" if peer else name
        plan = f" (batches of {peer.batch}, {peer.workers} at a time)" if peer else ""
        quality = agreement(model, outputs, results["fp32"][1])
        print(f"  {label:18}{speeds[name]:8.0f} tokens/s  {quality}{plan}")
    ratios = (f"{speeds['plait'] / speeds[name]:.2f}x {name}" for name in peers)
    print(f"  throughput: {', '.join(ratios)}")

    if model.kind == "embedder":
        singles = {name: Onnx(path, model, 1, 1, threads) for name, path in paths.items()}
        results = race({"plait": plait, **singles}, Work(questions, []), options.rounds)
        medians = {name: np.median(seconds) * 1000 for name, (seconds, _) in results.items()}
        times = ", ".join(f"{name} {median:.2f} ms" for name, median in medians.items())
        ratio = min(medians[name] for name in singles) / medians["plait"]
        print(f"  one query: {times}: {ratio:.2f}x the faster", flush=True)
    plait.process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--passages", type=int, default=192, help="how many to time")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--docs", type=Path, default=DOCS, help="python3.11-doc's _sources")
    parser.add_argument("--program", type=Path, help="a build of the example `measure` to use")
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)

    if not options.program:
        build = ["cargo", "build", "--release", "-p", "plait-models", "--example", "measure"]
        subprocess.run(build, cwd=ROOT, check=True)
    for key in options.models:
        compare(MODELS[key], options.program or TARGET / "release/examples/measure", options)


if __name__ == "__main__":
    main()
