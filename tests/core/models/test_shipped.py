from core.models.card import model_card
from core.models.lungs import WEIGHTS
from core.models.manifest import TRAINED_ON
from core.workflows.catalogue import lineup
from core.workflows.home import SHIPPED as FOLDER
from core.workflows.home import Home
from tests.films import CLASSES
from tests.running import SHIPPED


def test_the_shipped_models_are_whole_and_good_enough(tmp_path):
    home = Home(tmp_path)
    models = lineup(home)
    assert (models.slots[0].key, {slot.key for slot in models.slots}) == (SHIPPED[0], {*SHIPPED})
    assert models.ensemble.test.calibration_error < 0.05
    assert models.ensemble.test.balanced_accuracy >= 0.80
    for manifest in [models.ensemble, *(slot.manifest for slot in models.slots)]:
        assert manifest.classes == CLASSES
        assert manifest.new_sources
        assert manifest.audit.finding != "shortcut"
        assert "non-commercial" in manifest.licence
        assert len(home.models.weights(manifest)[TRAINED_ON]) > 0.95 * manifest.training.train
        assert (FOLDER / manifest.name / "README.md").read_text() == model_card(manifest)
    assert sum(path.stat().st_size for path in [*FOLDER.rglob("*"), WEIGHTS]) < 60_000_000
