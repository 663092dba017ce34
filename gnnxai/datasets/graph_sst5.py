"""Graph-SST5: sentences as dependency trees over BERT word features."""

import hashlib
import random
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from gnnxai.core.system.errors import DataError, GnnxaiError, log, missing_extra, require_count
from gnnxai.core.system.progress import progress
from gnnxai.core.system.storage import Bundle, cached
from gnnxai.datasets.archive import decode, fetch, read_text_files
from gnnxai.datasets.base import Dataset, undirected

URL = "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip"
ENCODER = "google-bert/bert-base-uncased"
PARSER = "en_core_web_sm"
CLASSES = ("very negative", "negative", "neutral", "positive", "very positive")
SHARD = 256
# Only the ASCII space separates tokens: three of them contain U+00A0.
_LEAF = re.compile(r"\([0-4] ([^ ()]+)\)")


class Sentence(NamedTuple):
    split: str
    label: int
    tokens: list[str]


def _unescaped(token: str) -> str:
    for escape, sign in (("-LRB-", "("), ("-RRB-", ")"), ("\\/", "/"), ("\\*", "*")):
        token = token.replace(escape, sign)
    return token


def read_sentences(path: Path) -> list[Sentence]:
    files = {Path(name).stem: raw for name, raw in read_text_files(path).items()}
    sentences = []
    for stem, split in (("train", "train"), ("dev", "val"), ("test", "test")):
        if stem not in files:
            raise DataError(f"{path} has no {stem}.txt.")
        for number, line in enumerate(decode(files[stem]).split("\n"), 1):
            if not line.strip():
                continue
            tokens = [_unescaped(token) for token in _LEAF.findall(line)]
            if not tokens or not re.match(r"\([0-4] ", line):
                raise DataError(f"{path}, {stem}.txt line {number}: the sentence is empty.")
            sentences.append(Sentence(split, int(line[1]), tokens))
    return sentences


class Builder:
    """Turns tokenised sentences into dependency heads and word features."""

    def __init__(self, encoder: str = ENCODER) -> None:
        try:
            import spacy
            import transformers
        except ImportError as error:
            raise missing_extra("Graph-SST5", "text") from error
        try:
            self.parser = spacy.load(PARSER, exclude=["ner", "lemmatizer"])
        except OSError as error:
            raise GnnxaiError(
                f"Graph-SST5 needs the spaCy model {PARSER}. Run: python -m spacy download "
                f"{PARSER} (with conda: conda install -c conda-forge spacy-model-{PARSER})"
            ) from error
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
            self.encoder = transformers.AutoModel.from_pretrained(encoder, use_safetensors=True)
        except OSError as error:
            raise DataError(f"Could not load the encoder {encoder!r}: {error}") from error
        log.info("Building Graph-SST5, once. All of it takes 11 to 35 minutes on one core.")

    def heads(self, sentences: Sequence[list[str]]) -> list[list[int]]:
        """Each word's head, -1 for the root. Every input is parsed as exactly one sentence."""
        from spacy.tokens import Doc

        docs = (
            Doc(self.parser.vocab, words=words, sent_starts=[True, *[False] * (len(words) - 1)])
            for words in sentences
        )
        return [[-1 if t.head.i == t.i else t.head.i for t in d] for d in self.parser.pipe(docs)]

    @torch.no_grad()
    def features(self, sentences: Sequence[list[str]]) -> list[Tensor]:
        """Per word, the mean of its word pieces in the encoder's last layer."""
        limit = self.encoder.config.max_position_embeddings
        result: dict[int, Tensor] = {}
        order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
        for start in range(0, len(order), 16):
            chosen = order[start : start + 16]
            batch = [sentences[i] for i in chosen]
            if not all(batch):
                raise DataError(f"Sentence {chosen[0]} is empty, and a graph needs a word.")
            pieces = self.tokenizer(
                batch, is_split_into_words=True, padding=True, return_tensors="pt"
            )
            for words, length in zip(batch, pieces["attention_mask"].sum(1).tolist(), strict=True):
                if length > limit:
                    raise DataError(
                        f"The sentence that starts {' '.join(words[:6])!r} has {length} word "
                        f"pieces, and the encoder takes {limit}. Split or remove it."
                    )
            states = self.encoder(**pieces).last_hidden_state
            for row, i in enumerate(chosen):
                word = torch.tensor([-1 if w is None else w for w in pieces.word_ids(row)])
                member = (word == torch.arange(len(sentences[i]))[:, None]).float()
                result[i] = member @ states[row] / member.sum(1, keepdim=True).clamp(min=1)
        return [result[i] for i in range(len(sentences))]


def load(url: str = URL, encoder: str = ENCODER, sentences: int | None = None) -> Dataset:
    """`sentences` keeps only the first so many of each split, for a quick try."""
    rows = read_sentences(fetch(url))
    if sentences is not None:
        require_count("dataset.sentences", sentences)
        parts = ([row for row in rows if row.split == s] for s in ("train", "val", "test"))
        rows = [row for part in parts for row in part[:sentences]]
    builder = cache(lambda: Builder(encoder))

    def built(words: list[list[str]]) -> Bundle:
        x = torch.cat(builder().features(words))
        return {"heads": builder().heads(words)}, {"x": x}

    def shard(start: int) -> Bundle:
        words = [row.tokens for row in rows[start : start + SHARD]]
        key = hashlib.sha256(repr((encoder, PARSER, words)).encode()).hexdigest()[:20]
        return cached("graph_sst5", key, partial(built, words))

    # Each process takes the shards in an order of its own, so that several share the building.
    starts = range(0, len(rows), SHARD)
    order = random.Random().sample(starts, len(starts))
    shards = {start: shard(start) for start in progress(order, "Graph-SST5")}
    graphs = []
    for start in starts:
        (meta, tensors), part = shards[start], rows[start : start + SHARD]
        features = tensors["x"].split([len(row.tokens) for row in part])
        for row, heads, x in zip(part, meta["heads"], features, strict=True):
            edges = undirected([(head, i) for i, head in enumerate(heads) if head >= 0])
            label = torch.tensor([row.label])
            graphs.append(Data(x=x, edge_index=edges, y=label, tokens=row.tokens))
    split = {s: [i for i, r in enumerate(rows) if r.split == s] for s in ("train", "val", "test")}
    note = [] if sentences is None else [f"Only {len(rows)} sentences of Graph-SST5 are used."]
    return Dataset("graph", graphs, CLASSES, split, warnings=note)
