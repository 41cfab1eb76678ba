"""A tagger that learns from a Func's examples which words of a question fill which parameter."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.models.base import Json

WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\S")
"""Chinese and Japanese have no spaces, so there each character counts as a word."""
BEAM = 40
_OUTSIDE = "-"
_TRAINING = {"c2": 0.05, "max_iterations": 40, "feature.possible_transitions": True}


def locate(value: str, question: str) -> Iterator[range]:
    """Each run of the question's words that spells the value exactly."""
    words = list(WORD.finditer(question))
    ends = {word.end(): index for index, word in enumerate(words)}
    for first, word in enumerate(words):
        end = word.start() + len(value)
        if value and end in ends and question.startswith(value, word.start()):
            yield range(first, ends[end] + 1)


class Tagger:
    """A conditional random field. A word's label is a parameter, after `B` on a value's first."""

    def __init__(self, calls: Sequence[tuple[str, Json]]) -> None:
        import pycrfsuite

        trainer = pycrfsuite.Trainer(params=_TRAINING, verbose=False)
        for question, args in calls:
            trainer.append(_features(question), _labels(question, args))
        with TemporaryDirectory() as folder:
            trainer.train(str(file := Path(folder, "tagger")))
            self._weights = file.read_bytes()  # The tagger reads these, and keeps no copy.
        self._crf = pycrfsuite.Tagger()
        self._crf.open_inmemory(self._weights)

    def readings(self, question: str) -> list[tuple[float, Json]]:
        """Arguments that the question may hold, each with its probability, likeliest first."""
        words = list(WORD.finditer(question))
        self._crf.set(_features(question))
        beam: list[tuple[float, list[str]]] = [(1.0, [])]
        for index in range(len(words)):
            chances = [(self._crf.marginal(label, index), label) for label in self._crf.labels()]
            longer = [
                (so_far * chance, [*labels, label])
                for chance, label in chances
                if chance > 0.001
                for so_far, labels in beam
                if _may_follow(labels, label)
            ]
            beam = sorted(longer, reverse=True)[:BEAM]
        ranked = sorted(((self._crf.probability(ls), ls) for _, ls in beam), reverse=True)
        return [(chance, _arguments(question, words, labels)) for chance, labels in ranked]


def _may_follow(labels: list[str], label: str) -> bool:
    if label[0] == "I":
        return bool(labels) and labels[-1][1:] == label[1:]
    return label == _OUTSIDE or label not in labels


def _arguments(question: str, words: list[re.Match[str]], labels: list[str]) -> Json:
    spans: defaultdict[str, list[int]] = defaultdict(list)
    for word, label in zip(words, labels, strict=True):
        if label != _OUTSIDE:
            spans[label[1:]] += word.span()
    return {name: question[ends[0] : ends[-1]] for name, ends in spans.items()}


def _labels(question: str, args: Json) -> list[str]:
    labels = [_OUTSIDE for _ in WORD.finditer(question)]
    # A short value may also stand inside a longer one.
    for name, value in sorted(args.items(), key=lambda item: -len(item[1])):
        for run in locate(value, question):
            if all(labels[index] == _OUTSIDE for index in run):
                labels[run.start : run.stop] = [f"B{name}"] + [f"I{name}"] * (len(run) - 1)
                break
    return labels


def _features(question: str) -> list[list[str]]:
    words = ["<", "<", *WORD.findall(question), ">", ">"]
    lower = [word.casefold() for word in words]
    shapes = ["".join(kind for kind, _ in groupby(map(_kind, word))) for word in words]
    return [
        [
            "any",
            f"word {lower[at]}",
            f"start {lower[at][:3]}",
            f"end {lower[at][-2:]}",
            f"ending {lower[at][-3:]}",
            f"size {shapes[at]} {min(len(words[at]), 5)}",
            *(f"word{step} {lower[at + step]}" for step in (-2, -1, 0, 1, 2)),
            *(f"shape{step} {shapes[at + step]}" for step in (-1, 0, 1)),
            *(f"pair{step} {lower[at + step]} {lower[at + step + 1]}" for step in (-2, -1, 0, 1)),
        ]
        for at in range(2, len(words) - 2)
    ]


def _kind(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a"
    return "0" if character.isdigit() else character
