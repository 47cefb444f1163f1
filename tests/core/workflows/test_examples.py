import hashlib

from core.workflows import examples
from tests.films import chest, encoded, save


def test_only_examples_that_arrive_whole_are_kept_and_they_work_offline(
    home, tmp_path, monkeypatch
):
    films = {name: encoded(chest(seed)) for seed, name in enumerate(["whole", "changed", "gone"])}
    public = [
        {"url": (tmp_path / name).as_uri(), "sha256": hashlib.sha256(data).hexdigest()}
        | {"label": "normal", "credit": name, "licence": "CC0"}
        for name, data in films.items()
    ]
    monkeypatch.setattr(examples, "PUBLIC", public)
    save(tmp_path / "changed", chest(9))
    whole = save(tmp_path / "whole", films["whole"])
    for _ in ("online", "offline"):
        assert [example.credit for example in examples.examples(home, None)] == ["whole (CC0)"]
        whole.unlink(missing_ok=True)
