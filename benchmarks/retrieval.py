"""How often a search of a manual finds the right page.

    python -m benchmarks.retrieval index MANUAL DATABASE    # resumes where it was stopped
    python -m benchmarks.retrieval score MANUAL DATABASE

MANUAL is the `html` folder of Debian's postgresql-doc-15. The questions are model-written, one for
each page of `random.Random(1).sample(sorted(pages), …)` that is more than a table of contents.
"""

import argparse
import asyncio
import csv
from contextlib import aclosing
from pathlib import Path

import numpy as np

from agents.embeddings import embedder
from benchmarks.common import share
from bot.features.documents.entries import Entry
from bot.features.documents.index import Index
from bot.features.documents.ranking import join
from bot.features.documents.reading import Reading, read_files
from storage import documents
from storage.database import Database

TOP = 5
with Path(__file__).with_name("retrieval_questions.tsv").open(encoding="utf-8") as file:
    QUESTIONS = [(page, question) for page, question in csv.reader(file, delimiter="\t")]


async def build(db, index, source, args):
    reading = Reading(index, source, await db.read(documents.documents_of, source.id))
    async with aclosing(reading.converter):
        await read_files(reading, Entry(source.entry))
    print(f"Read {len(reading.seen):,} pages.", flush=True)
    async for done, total in index.embed(source.id):
        print(f"Embedded {done:,} of {total:,} passages.", flush=True)


async def score(db, index, source, args):
    if source.embedded_with != index.model:
        raise SystemExit("The index is not complete. Run `index` again.")
    found = {"keywords": [], "embeddings": [], "joined": []}
    for page, question in QUESTIONS:
        words = await index.by_keywords([source], question)
        meaning = await index.by_meaning([source], question)
        rankings = join(words), join(meaning), join(words, meaning)
        for right, ranking in zip(found.values(), rankings, strict=True):
            hits = await index.hits(ranking[:TOP])
            right.append(any(Path(hit.document).name == page for hit in hits))
        if not found["joined"][-1]:
            print(f"Missed {page}: {question}")
    for name, right in found.items():
        print(f"{name}: {share(sum(right), len(right))}")
    for half in "keywords", "embeddings":
        gains = np.subtract(found["joined"], found[half], dtype=int)
        means = np.random.default_rng(1).choice(gains, (10_000, len(gains))).mean(axis=1)
        low, high = np.percentile(means * 100, [2.5, 97.5])
        changed = f"wins {sum(gains > 0)}, loses {sum(gains < 0)}"
        print(f"joined less {half}: {changed}; {low:+.0f} to {high:+.0f} points, paired bootstrap")


async def main():
    steps = {"index": build, "score": score}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("manual", type=Path)
    parser.add_argument("database", type=Path)
    args = parser.parse_args()
    db = Database(args.database)
    source = await db.write(documents.add_source, "*", str(args.manual.absolute()), "")
    await steps[args.step](db, Index(db, embedder()), source, args)
    await db.close()


if __name__ == "__main__":
    asyncio.run(main())
