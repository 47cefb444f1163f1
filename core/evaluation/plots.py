"""Line charts as SVG, for pages and reports. Text and axes take the colour of the text around."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from core.evaluation.calibration import Bin
from core.evaluation.scores import Epoch

Points = Sequence[tuple[float, float]]

_COLOURS = "#0284c7", "#d97706", "#8b5cf6", "#0d9488", "#db2777", "#64748b"
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 340, 38, 328, 26, 176


def line_chart(title: str, across: str, lines: Mapping[str, Points], whole: bool = False) -> str:
    """`whole` keeps the ticks across to whole numbers."""
    lines = {name: points for name, points in lines.items() if len(points)}
    xs, ys = np.concatenate([np.array(points) for points in lines.values()]).T
    x_ticks, y_ticks = _ticks(xs.min(), xs.max(), 1 if whole else 0), _ticks(ys.min(), ys.max(), 0)

    def at(x: float, y: float) -> tuple[float, float]:
        return (
            round(np.interp(x, x_ticks[[0, -1]], [_LEFT, _RIGHT]), 1),
            round(np.interp(y, y_ticks[[0, -1]], [_BOTTOM, _TOP]), 1),
        )

    parts = [_text(0, 12, title, 'font-size="12" font-weight="600"')]
    for y in y_ticks:
        level = at(0, y)[1]
        parts.append(f'<path d="M{_LEFT} {level}H{_RIGHT}" stroke="currentColor" opacity=".14"/>')
        parts.append(_text(_LEFT - 6, level + 3, f"{y:g}", 'text-anchor="end" opacity=".7"'))
    centred = 'text-anchor="middle" opacity=".7"'
    parts += [_text(at(x, 0)[0], _BOTTOM + 14, f"{x:g}", centred) for x in x_ticks]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 27, across, centred))
    for number, (name, points) in enumerate(lines.items()):
        path = "L".join("{} {}".format(*at(*point)) for point in points)
        pen = f'stroke="{_COLOURS[number % len(_COLOURS)]}" fill="none" stroke-linecap="round"'
        parts.append(f'<path d="M{path}h0" {pen} stroke-width="{2 if len(points) > 1 else 6}"/>')
        x, y = _LEFT + number % 2 * 145, _BOTTOM + 42 + number // 2 * 14
        parts += [
            f'<path d="M{x} {y - 3}h10" {pen} stroke-width="3"/>',
            _text(x + 16, y, name[:26]),
        ]
    height = _BOTTOM + 34 + (len(lines) + 1) // 2 * 14
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" role="img" '
        f'aria-label="{escape(title)}" font-family="Inter, system-ui, sans-serif" font-size="10" '
        f'fill="currentColor">{"".join(parts)}</svg>'
    )


def training_charts(name: str, epochs: Sequence[Epoch]) -> list[str]:
    def points(field: str) -> Points:
        values = enumerate((getattr(epoch, field) for epoch in epochs), 1)
        return [(number, value) for number, value in values if value is not None]

    return [
        line_chart(
            f"{name}: {field}",
            "Epoch",
            {"Training": points(field), "Validation": points(f"val_{field}")},
            whole=True,
        )
        for field in ("loss", "accuracy")
        if epochs
    ]


def roc_chart(titles: Sequence[str], truth: np.ndarray, probabilities: np.ndarray) -> str | None:
    """Each class against the rest. None if the films are all of one class."""
    from sklearn.metrics import roc_curve  # Slow to load.

    lines = {}
    for at, name in enumerate(titles):
        if 0 < (truth == at).sum() < len(truth):
            rates = np.stack(roc_curve(truth == at, probabilities[:, at])[:2], axis=1)
            lines[name] = np.unique(rates.round(3), axis=0).tolist()
    return line_chart("ROC: sensitivity", "1 - specificity", lines) if lines else None


def reliability_chart(bins: Sequence[Bin]) -> str:
    """Bins with under 1 % of the films would only add noise."""
    points = [(each.confidence, each.accuracy) for each in bins if each.share >= 0.01]
    lines = {"Measured": points, "Ideal": [(0.2, 0.2), (1.0, 1.0)]}
    return line_chart("Reliability: accuracy", "Stated confidence", lines)


def _ticks(low: float, high: float, least_step: float) -> np.ndarray:
    """Round values that span the range."""
    rough = max((high - low) / 5, least_step, 0.01)
    step = min(s for s in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10]) if s >= rough)
    first = np.floor(low / step + 1e-9)
    return (np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1) * step).round(6)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
