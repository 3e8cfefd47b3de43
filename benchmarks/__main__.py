"""Times each job beside its peers, in turn. `ours` and `peer` are rates, so higher is faster."""

import contextlib
import statistics
import sys
from pathlib import Path
from typing import Any

import tabulate
from absl import flags

from benchmarks import generate
from benchmarks.rows import ROWS
from benchmarks.side import Side
from benchmarks.timing import BFLOAT16, FLOAT32, Materials, Row, processor_has
from tfdegen import binary
from tfdegen.errors import UserError

Result = dict[str, Any]


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("rows", [*ROWS, "generate"], "Which to run.", values)
    flags.DEFINE_list(
        "precisions",
        [FLOAT32] + [BFLOAT16] * processor_has("bf16"),
        "Which to multiply in.",
        values,
    )
    flags.DEFINE_string("workdir", "runs/bench", "Keeps the inputs between runs.", values)
    flags.DEFINE_list(
        "runs", [], "Two trained flickr8k_gru runs, in place of invented ones.", values
    )
    flags.DEFINE_string("images", None, "A folder of JPEG files, in place of noise.", values)
    flags.DEFINE_integer("rounds", None, "How often the sides take turns.", 1, flag_values=values)
    flags.DEFINE_bool("json", False, "Print one JSON object, and the table to stderr.", values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if unknown := set(values.rows) - {*ROWS, "generate"}:
        raise UserError(f"no row {unknown.pop()}; use {', '.join(ROWS)} or generate")
    materials = Materials(Path(values.workdir))
    materials.folder.mkdir(parents=True, exist_ok=True)
    links = dict(zip(materials.captioners, values.runs, strict=False))
    for link, given in (links | {materials.photographs: values.images}).items():
        if given:
            _link(link, Path(given))
    results: dict[str, Result] = {}
    for name in filter(ROWS.__contains__, values.rows):
        row = ROWS[name]
        _write_inputs(row, materials)
        for precision in filter(values.precisions.__contains__, row.precisions):
            result = _compare(row, Materials(materials.folder, precision), values.rounds)
            # So that a later row's failure loses no figure.
            print(_table({name: result}).splitlines()[-1], file=sys.stderr)
            results[name if precision == row.precisions[0] else f"{name}_{precision}"] = result
    tables = [_table(results)] * bool(results)
    if "generate" in values.rows:
        families = generate.measure()
        tables.append(_generation_table(families))
        results["generate"] = families["multishape"]
        results |= {f"generate_{name}": rates for name, rates in families.items()}
    print(*tables, sep="\n\n", file=sys.stderr if values.json else sys.stdout)
    if values.json:
        binary.print_json(results)


def _link(link: Path, given: Path) -> None:
    if not link.exists():
        link.symlink_to(given.resolve(strict=True))
    if link.resolve() != given.resolve():
        raise UserError(f"{link.parent} was not made from {given}; give another --workdir")


def _write_inputs(row: Row, materials: Materials) -> None:
    for name in row.inputs:
        done = materials.folder / f".{name.replace(' ', '.')}"
        if not done.exists():
            print(name, file=sys.stderr)
            with contextlib.closing(Side(materials, name)) as writer:
                writer.wait()
            done.touch()


def _compare(row: Row, materials: Materials, turns: int | None) -> Result:
    with contextlib.ExitStack() as stack:
        ours, *others = sides = [
            stack.enter_context(contextlib.closing(Side(materials, name)))
            for name in [row.ours, *row.peers.values()]
        ]
        for side in sides:
            side.wait()
        # In turns, so that a slow minute on a shared machine does not fall on one side.
        # A study has only one turn, as a second would find its work done.
        for side in sides * (1 if row.turns == 1 else turns or row.turns):
            side.take_turn()
    peers = dict(zip(row.peers, others, strict=True))
    for peer in others:
        row.check(ours.turns[0]["answer"], peer.turns[0]["answer"], materials.precision)

    def median(side: Side, key: str = "rate") -> float:
        return statistics.median(turn[key] for turn in side.turns)

    rates = {name: median(peer) for name, peer in peers.items()}
    fastest = max(rates, key=rates.__getitem__)
    return {
        "unit": f"{row.unit.lower()}/s",
        "precision": materials.precision,
        "ours": median(ours),
        "peer": rates[fastest],
        "ratio": median(ours) / rates[fastest],
        "fastest_peer": fastest,
        "peers": rates,
        "per_cpu_second": {n: median(s, "cpu_rate") for n, s in ({"ours": ours} | peers).items()},
        "ours_gb": ours.turns[-1]["gigabytes"],
        "peer_gb": peers[fastest].turns[-1]["gigabytes"],
    }


def _table(results: dict[str, Result]) -> str:
    lines = [
        [
            f"`{name.removesuffix('_' + result['precision'])}`",
            result["unit"].removesuffix("/s").capitalize(),
            result["precision"],
            _figure(result["ours"]),
            f"{_figure(result['peer'])}, {result['fastest_peer']}",
            f"{result['ratio']:.2f}",
            f"{result['ours_gb']:.1f} / {result['peer_gb']:.1f}",
        ]
        for name, result in results.items()
    ]
    heads = ["Row", "Per second", "Precision", "Ours", "Peer", "Ratio", "Peak GiB, ours / peer"]
    return _markdown(heads, lines, words=3)


def _generation_table(families: dict[str, dict[str, float]]) -> str:
    lines = [
        [f"`{name}`", _figure(rates["ours"]), _figure(rates["peer"]), f"{rates['ratio']:.2f}"]
        for name, rates in families.items()
    ]
    return _markdown(["Data set", "Ours", "Pillow", "Ratio"], lines, words=1)


def _markdown(heads: list[str], lines: list[list[str]], words: int) -> str:
    """The columns after the first `words` hold numbers."""
    aligned = ["left"] * words + ["right"] * (len(heads) - words)
    return tabulate.tabulate(lines, heads, "pipe", disable_numparse=True, colalign=aligned)


def _figure(rate: float) -> str:
    rounded = float(f"{rate:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


if __name__ == "__main__":
    sys.exit(binary.execute("python -m benchmarks", sys.modules[__name__], sys.argv[1:]))
