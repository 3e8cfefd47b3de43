from tfdegen import progress


def test_a_log_gets_whole_lines_and_few(capsys):
    assert sum(progress.bar(range(50_000), "add", unit="number")) == 50_000 * 49_999 // 2
    with progress.bar(None, "quick", total=3, delay=5) as bar:
        bar.update(3)
    first, last = capsys.readouterr().err.split("\n")[:-1]
    assert (first[:12], last[:16], "\r" in first + last) == (
        "add: 0/50000",
        "add: 50000/50000",
        False,
    )


def test_the_last_count_is_not_printed_twice(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    with progress.bar(None, "describe", unit="example") as bar:
        bar.update(16)
    counts = [line.split(" [")[0] for line in capsys.readouterr().err.splitlines()]
    assert counts == ["describe: 0/?", "describe: 16/?"]
