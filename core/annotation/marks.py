"""Answers that are no class, and keep a film out of training. No class key has brackets."""

from core.classes import title

IDENTIFYING = "(identifying)"
MARKS = {
    "(unsure)": "Unsure",
    "(other-disease)": "Other disease",
    "(wrong-view)": "Wrong view",
    "(not-a-chest)": "Not a chest",
    "(too-poor)": "Too poor",
    IDENTIFYING: "Shows who it is",
}


def answer_title(value: str) -> str:
    """Of a class, a mark, or a state in brackets."""
    return MARKS.get(value) or title(value.strip("()"))
