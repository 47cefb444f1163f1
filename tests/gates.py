"""Drawn chests are no X-rays, and the shipped gate refuses them. Most tests need them read."""

import numpy as np

from core.files import write_whole
from core.inference.gate import FILE, Admission, Gate
from core.models.tensors import to_bytes
from core.workflows.home import SHIPPED

REAL = Gate.load(SHIPPED)


class OpenGate(Gate):
    def __call__(self, film):
        return Admission(film)

    def upright(self, film):
        return film


OPEN = OpenGate(REAL.rules)


def open_gate_in(folder):
    """For another process: rules that let every picture in as it is."""
    rules = {name: value * 0 if "." in name else value for name, value in REAL.rules.items()}
    rules |= {name: np.full_like(rules[name], np.inf) for name in ("limits", "familiar")}
    write_whole(folder / FILE, to_bytes(rules))
