"""What an import tells its user."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field

from core.datasets.listing import FLAGGED, LEFT_OUT, SKIPPED, Remark
from core.datasets.sheets import csv_text
from core.files import printable

_KINDS = LEFT_OUT, FLAGGED, SKIPPED


@dataclass
class ImportReport:
    dataset: str
    notes: list[str]
    remarks: list[Remark]
    counts: Counter[str] = field(default_factory=Counter)
    tally: dict[str, int] = field(default_factory=dict)
    """The whole dataset's films by label. Empty if the import took none."""

    def in_order(self, kinds: Sequence[str] = _KINDS) -> list[Remark]:
        return sorted(self.remarks, key=lambda remark: kinds.index(remark.kind))

    def rows(self) -> list[list[str]]:
        return [[printable(text) for text in astuple(remark)] for remark in self.in_order()]

    def summary(self) -> list[str]:
        counts = self.counts + Counter(remark.kind for remark in self.remarks)
        lines = [
            f"New films: {counts['new']:,}; merged with one already there: {counts['merged']:,}."
        ]
        others = ("near copies", "labels corrected", "events restored", *_KINDS)
        if details := [f"{name}: {counts[name]:,}" for name in others if counts[name]]:
            lines.append("; ".join(details).capitalize() + ".")
        if self.tally:
            parts = ", ".join(f"{label} {count:,}" for label, count in self.tally.items())
            lines.append(
                f"Dataset {self.dataset!r} holds {sum(self.tally.values()):,} films: {parts}."
            )
        return lines


def report_csv(rows: Iterable[Iterable[str]]) -> bytes:
    return csv_text([("outcome", "row", "path", "reason"), *rows]).encode("utf-8-sig")
