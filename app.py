"""The one entry: `python app.py` in a checkout or on a Space, `lightbox` once installed."""

import sys
from pathlib import Path


def main() -> None:
    # Installed, `core`, `db` and `webapp` lie inside one package, and are found through this.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from core.cli.main import run

    run()


if __name__ == "__main__":
    main()
