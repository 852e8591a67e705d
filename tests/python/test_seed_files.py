import seedwell


def test_read_seeds_says_what_it_read(tmp_path, caplog):
    path = tmp_path / "runs.jsonl"
    path.write_text(f'{{"a": {2**64 - 1}, "b": 2, "c": 3}}\n{{"a": null, "b": 4}}\n')
    assert seedwell.read_seeds(path, ["a", "b"]).tolist() == [2**64 - 1, 2, 4]
    assert caplog.messages == [
        f"{path}: read 3 seeds from the keys 'a', 'b' in JSON, and not from 'c'; "
        "rows without a seed: 1"
    ]
