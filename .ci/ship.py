"""Copy an ensemble and its members from LIGHTBOX_HOME into checkpoints/, each as its next version.

PYTHONPATH=. python .ci/ship.py ENSEMBLE@VERSION
"""

import sys

from core.models.names import model_title
from core.models.store import write_model
from core.workflows.catalogue import resolve
from core.workflows.home import SHIPPED, Home

TERMS = (
    "For non-commercial research only, as the training films are. The films and their labels are "
    "the work of: the COVID-19 Radiography Database (Chowdhury et al. 2020; Rahman et al. 2021), "
    "which draws on BIMCV and the RSNA Pneumonia Detection Challenge; Kermany et al. 2018; Ozturk "
    "et al. 2020; NIH ChestX-ray8 (Wang et al. 2017); the COVID-19 Image Data Collection (Cohen et "
    "al. 2020); the US National Library of Medicine's Shenzhen set (Jaeger et al. 2014); and "
    "TBX11K (Liu et al. 2020)."
)


def main(wanted: str) -> None:
    home = Home()
    ensemble = home.models.manifest(resolve(home, wanted))
    for voter in (ensemble, *map(home.models.manifest, ensemble.voters)):
        if not voter.audit or voter.audit.finding == "shortcut":
            sys.exit(f"{voter.ref} has no audit, or is mostly shortcut.")
    last = {ref.name: ref.numbers[0] for ref in home.models.shipped()}
    shipped = []
    for manifest in [*map(home.models.manifest, ensemble.members), ensemble]:
        name = manifest.name.removesuffix(f"-{ensemble.name}").removesuffix("-probe")
        changes = {"name": name, "title": model_title(name), "licence": TERMS}
        changes["version"] = str(last.get(name, 0) + 1)
        if manifest.members:
            changes["members"] = tuple(shipped)
        model = home.models.open(manifest.ref).with_(**changes)
        shipped.append(write_model(SHIPPED / name, model).ref)
        print(f"{manifest.ref} is shipped as {shipped[-1]}")


if __name__ == "__main__":
    main(sys.argv[1])
