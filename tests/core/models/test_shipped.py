from core.models.card import model_card
from core.models.manifest import TRAINED_ON
from core.workflows.catalogue import lineup
from core.workflows.home import SHIPPED as FOLDER
from core.workflows.home import Home
from tests.films import CLASSES
from tests.running import SHIPPED


def test_the_shipped_models_are_whole_and_good_enough(tmp_path):
    home = Home(tmp_path)
    models = lineup(home)
    assert [slot.key for slot in models.slots] == SHIPPED
    assert models.ensemble.test.balanced_accuracy >= 0.80
    for manifest in [models.ensemble, *(slot.manifest for slot in models.slots)]:
        assert manifest.classes == CLASSES
        assert "non-commercial" in manifest.licence
        assert len(home.models.weights(manifest)[TRAINED_ON]) > 0.95 * manifest.training.train
        assert (FOLDER / manifest.name / "README.md").read_text() == model_card(manifest)
    assert sum(path.stat().st_size for path in FOLDER.rglob("*")) < 60_000_000
