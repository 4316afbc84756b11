"""Runs the benchmarks, prints their tables, and writes them as JSON and as a plot."""

import argparse
from importlib import import_module
from pathlib import Path

from tests.bench import measuring, report

BENCHES = (
    "starts",
    "peer",
    "saves",
    "sizes",
    "evals",
    "door",
    "busy_door",
    "calls",
    "points",
    "undo",
    "crowd",
    "memory",
)


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHES)}")
    parser.add_argument("--out", type=Path, default=Path(".bench"), help="a folder for the files")
    asked, by_bench = parser.parse_args(), {}
    if unknown := set(asked.names) - set(BENCHES):
        parser.error(f"there is no benchmark {min(unknown)}")
    asked.out.mkdir(parents=True, exist_ok=True)
    for name in asked.names or BENCHES:
        import_module(f"tests.bench.{name}").main()
        by_bench[name], measuring.results[:] = list(measuring.results), []
        # After each, so that a failure further on loses nothing.
        (asked.out / "performance.json").write_text(report.as_json(by_bench))

    tables = "\n".join(f"## {name}\n\n{report.as_tables(one)}" for name, one in by_bench.items())
    print(f"\nEach figure is the median / the slowest twentieth.\n\n{tables}")
    results = [one for results in by_bench.values() for one in results]
    bounded = [one for one in results if getattr(one, "must", None)]
    (asked.out / "performance.svg").write_text(report.as_plot(bounded))
    print(f"The same is in {asked.out}, as performance.json and performance.svg.")


if __name__ == "__main__":
    main()
