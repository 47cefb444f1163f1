import numpy as np
import pytest
from PIL import Image

from core.errors import LightboxError
from core.workflows.browsing import picture_file
from core.workflows.deleting import delete, plan_deletion
from core.workflows.importing import import_films
from tests.films import chest, save
from tests.stored import exported, files_holding, sql
from tests.training import train


def test_a_patient_goes_with_every_derived_copy(staffed, tmp_path):
    home = staffed.home
    rows = [
        (seed, ["tb", "normal"][seed % 2], f"P{seed // 2}", "train") for seed in range(9000, 9008)
    ]
    films = staffed.add([*rows, (7, "", "")])
    save(tmp_path / "more/ZZNAME.jpg", np.asarray(Image.fromarray(chest(9000)).resize((99, 99))))
    import_films(home, tmp_path / "more")
    train(home, name="mine")
    staffed.label(staffed.first, films[0], "covid", note="ZZNOTE")
    picture_file(home, films[0], thumbnail=True)
    ((patient,),) = sql(home, "SELECT patient FROM entries WHERE path = '9000.png'")
    traces = [*films[:2], patient, "9000.png", "ZZNAME", "ZZNOTE"]
    assert all(files_holding(home, trace) for trace in traces)

    assert len(plan_deletion(home, staffed.admin, films[0], patient=False).films) == 2
    assert plan_deletion(home, staffed.admin, films[-1], patient=False).models == []
    with pytest.raises(LightboxError, match="not known"):
        plan_deletion(home, staffed.admin, films[-1], patient=True)
    with pytest.raises(LightboxError, match="now delete 3"):
        delete(home, staffed.admin, films[0], patient=True, expected=2)
    assert list(
        map(str, delete(home, staffed.admin, films[0], patient=True, expected=3).models)
    ) == ["mine@1"]
    assert [files_holding(home, trace) for trace in traces] == [[]] * len(traces)
    assert list(exported(home)) == [*(f"{seed}.png" for seed in range(9002, 9008)), "7.png"]
