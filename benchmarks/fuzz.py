"""Coverage-guided fuzzing of our own parsers, with atheris.

    python -m benchmarks.fuzz TARGET [--seconds 600] [--out FOLDER]

An input fails if its target's properties do not hold, or anything but our own error comes out. Then
the inputs that were slowest for their size are repeated into a long text and one ten times as long.
Linear time is a ratio near 10, and quadratic near 100.
"""

import argparse
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from pkgutil import resolve_name
from time import process_time

ROOT = Path(__file__).resolve().parent.parent
TARGETS = {
    "markdown": "tests.markdown.properties:check",
    "arguments": "tests.authoring.properties:check_arguments",
    "examples": "tests.authoring.properties:check_examples",
    "agent-file": "tests.authoring.properties:check_agent_file",
    "reply": "tests.agents.properties:check_reply",
    "calculator": "benchmarks.fuzz:check_calculator",
}
TIMED = {"markdown": "benchmarks.fuzz:split_markdown"}
"""Where a check also runs a parser that is not ours."""
SEEDS = [
    'sides=6 count=2 {"port": "Bute", "tags": ["a", 1]}',
    "sqrt(2) ** -3 + 15% of 1,200.5 mod (7 // 2)!",
    'Ask Func[roll]: 6\n<tool_call>{"name": "roll", "arguments": {"sides": 6}}</tool_call>',
    "Question: a\nThought: b\nAction: search[c]\nObservation: d\nAction: Finish[e]",
    "# a\n> - *b* [c](http://d.e) <@U1> @here `f`\n\n| g | h |\n|---|---|\n| ~~i~~ | &lt;!here> |",
]
LONGEST, SLOWEST = 4096, 20
WORST_RATIO, NOISE_SECONDS = 30, 0.02


def check_calculator(text):
    from agents.calculator import evaluate
    from agents.errors import FuncError

    with suppress(FuncError):
        assert evaluate(text)


def split_markdown(text):
    from bot.markdown import DISCORD, SLACK, split

    return split(text, SLACK), split(text, DISCORD)


def fuzz(target, seconds, out):
    """Never returns. It saves one input for each line that fails, and carries on."""
    import atheris

    with atheris.instrument_imports(include=["agents", "bot", "markdown_it"]):
        check = resolve_name(TARGETS[target])
        check(SEEDS[-1])  # For what is imported on first use.
    places = set()

    def attempt(data):
        try:
            check(data.decode(errors="replace"))
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (last.filename, last.lineno)) not in places:
                places.add(place)
                save(out / "failures", data).with_suffix(".log").write_text(traceback.format_exc())

    flags = {"max_total_time": seconds, "max_len": LONGEST, "timeout": 20, "seed": 1}
    flags["artifact_prefix"] = f"{out}/failures/"
    words = [f"-{name}={value}" for name, value in flags.items()]
    atheris.Setup([sys.argv[0], str(out / "corpus"), *words], attempt)
    atheris.Fuzz()


def seeds():
    for file in (*ROOT.glob("agents/bundled/*.md"), *ROOT.glob("examples/*.md")):
        text = file.read_text()
        yield from (text, *text.split("\n\n"))
    yield from SEEDS


def save(folder, data):
    file = folder / f"{sha1(data).hexdigest()[:12]}.txt"
    file.write_bytes(data)
    return file


def cpu_seconds(parse, text):
    start = process_time()
    with suppress(Exception):  # Only the time matters here.
        parse(text)
    return process_time() - start


def worst_growth(target, out):
    parse = resolve_name(TIMED.get(target, TARGETS[target]))
    texts = [file.read_bytes().decode(errors="replace") for file in (out / "corpus").iterdir()]
    texts = sorted(filter(None, texts), key=lambda t: -cpu_seconds(parse, t) / (len(t) + 100))
    worst = 0
    for text in texts[:SLOWEST]:
        # The calculator takes so little that a long text would only be refused.
        small = text * max((100 if target == "calculator" else LONGEST * 2) // len(text), 1)
        short, long = (min(cpu_seconds(parse, small * n) for _ in range(2)) for n in (1, 10))
        ratio = long / max(short, NOISE_SECONDS / 10)
        if ratio > WORST_RATIO:
            log = save(out / "failures", small.encode()).with_suffix(".log")
            log.write_text(f"{short:.3f} s, and {long:.3f} s when repeated ten times\n")
        worst = max(worst, ratio)
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--out", type=Path, help="for inputs; by default a new temporary folder")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    target, out = options.target, options.out or Path(tempfile.mkdtemp(prefix="fuzz-"))
    if options.worker:
        fuzz(target, options.seconds, out)

    for folder in ("corpus", "failures"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    for seed in seeds():
        save(out / "corpus", seed.encode())
    # libFuzzer ends the process that it runs in, and its tracing would distort the timings.
    worker = [sys.executable, "-m", "benchmarks.fuzz", *sys.argv[1:], "--worker", f"--out={out}"]
    with (out / "fuzz.log").open("w") as log:
        broke = subprocess.run(worker, stdout=log, stderr=log, check=False).returncode
    print(f"{target}:", (out / "fuzz.log").read_text(errors="replace").splitlines()[-1])
    print(f"At ten times the size, at worst {worst_growth(target, out):.1f} times the time.")
    failures = [file for file in (out / "failures").iterdir() if file.suffix != ".log"]
    print(f"{len(failures)} failing inputs. Inputs and the log are in {out}.", *failures, sep="\n")
    return bool(broke or failures)


if __name__ == "__main__":
    sys.exit(int(main()))
