import json
import subprocess
import sys

from core.workflows.importing import import_films
from tests.films import CLASSES
from tests.running import ROOT, environment, free_port
from tests.training import listed


def test_two_processes_end_with_equal_weights_and_validate_each_film_once(home, tmp_path):
    sides = ["train"] * 41 + ["val"] * 21 + ["test"] * 4
    rows = [(seed, CLASSES[seed % 2], CLASSES[seed % 2], side) for seed, side in enumerate(sides)]
    import_films(home, listed(tmp_path, rows))
    launch = "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port "
    launch += str(free_port())
    settings = ["warm_up_epochs=1", "epochs=2", "size=64", "batch_size=8"]
    words = "train two-stage --dataset t --backbone test_resnet --name m --set "
    result = subprocess.run(
        [
            sys.executable,
            *launch.split(),
            *("-m", "tests.journeys.two_ranks", tmp_path),
            *(words + " --set ".join(settings)).split(),
        ],
        env=environment(home.folder, CUDA_VISIBLE_DEVICES="", GLOO_SOCKET_IFNAME="lo"),
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert first["weights"] == second["weights"]
    assert len(set(first["weights"])) == 3
    for epoch in range(3):
        assert sorted(first["trained"][epoch] + second["trained"][epoch]) == list(range(41))
        assert first["validated"][epoch] + second["validated"][epoch] == list(range(41, 62))
        assert first["gathered"][epoch] == second["gathered"][epoch] == 21
    assert result.stdout.count("Saved the candidate m@1,") == 1
    assert [str(ref) for ref in home.models.every()] == ["m@1"]
