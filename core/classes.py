"""Class keys, and the ways in which people spell them."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

TITLES = {
    "covid": "COVID-19",
    "pneumonia": "Pneumonia",
    "tuberculosis": "Tuberculosis",
    "normal": "Normal",
}
STANDARD = tuple(TITLES)

# Matched against a name's letters and digits alone.
_SPELLINGS = {
    "covid": r"(covid(19)?|corona(virus)?|sarscov2|(2019)?ncov)(pos|positive|pneumonia)?",
    "pneumonia": r"(noncovid(19)?)?(viral|bacterial)?pneumonia(viral|bacterial?|virus)?|pna"
    r"|(lung)?opacity|bacterial?|viral|virus|sars|mers(cov)?|pneumocystis|streptococcus|klebsiella"
    r"|ecoli|legionella|varicella|mycoplasma(bacterialpneumonia)?|lipoid|influenza|chlamydophila",
    "tuberculosis": r"(active|pulmonary)?(tuberculosis|turberculosis|p?tb)(pos|positive)?",
    "normal": r"normal|healthy?|nofindings?",
}
_NO_LABEL = r"|todo|unknown|unlabell?ed|unsorted|none|null|nan?"
_HEDGE = re.compile(
    r"\b(neg|not?\b(?!.finding)|non\b|rule|r/o|exclu|susp|poss|prob|uncertain|unlikely|query|old\b)",
    re.I,
)


def squeeze(text: str) -> str:
    """Letters and digits alone, in lower case."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def spelt_as(name: str, spellings: Mapping[str, str]) -> str | None:
    """The first key whose pattern matches the name's letters and digits."""
    letters = squeeze(name)
    return next((key for key, forms in spellings.items() if re.fullmatch(forms, letters)), None)


def standard_class(name: str) -> str | None:
    return spelt_as(name, _SPELLINGS)


def class_keys(text: str) -> tuple[str, ...]:
    """The classes that a cell or a folder's name gives: none, one, or several that conflict."""
    if re.fullmatch(_NO_LABEL, squeeze(text)):
        return ()
    # Squeezing would drop these signs, and turn "COVID-" or "?TB" into the disease itself.
    text = re.sub(r"\(?[-\u2010-\u2015\u2212](ve)?\)?$", " negative", text.strip())
    text = text.replace("?", " uncertain ")
    parts = [] if _HEDGE.search(text) else list(filter(squeeze, re.split(r"[,;/|]", text)))
    found = {standard_class(part) for part in parts}
    if None in found:
        found.discard("normal")  # "Normal, cardiomegaly" is not normal.
    found.add(standard_class(text))
    if "covid" in found:
        found.discard("pneumonia")  # As in "Pneumonia/Viral/COVID-19".
    if known := tuple(key for key in STANDARD if key in found):
        return known
    words = unicodedata.normalize("NFKC", text).casefold()
    words = re.sub(r"^(-?\d+)[.,]0+$", r"\1", words)  # Spreadsheets write 1 as 1.0.
    words = re.sub(r"^-(?=\d)", "minus ", words).replace("+", " positive ")
    return ("-".join(re.findall(r"[^\W_]+", words))[:64],)


def class_list(names: Iterable[str]) -> list[str]:
    """Each name's keys, once, in the order given."""
    return list(dict.fromkeys(key for name in names for key in class_keys(name)))


def in_order(keys: Iterable[str]) -> tuple[str, ...]:
    """The standard classes first, then any others by name."""
    present = set(keys)
    return (*(key for key in STANDARD if key in present), *sorted(present - set(STANDARD)))


def title(key: str) -> str:
    if key.removeprefix("not-") in TITLES.keys() - {key}:
        return f"Not {TITLES[key.removeprefix('not-')]}"
    return TITLES.get(key, key.replace("-", " ").capitalize())


def as_class(label: str, classes: Collection[str]) -> str | None:
    """The class that a label counts as. Beside `covid`, the class `not-covid` takes all others."""
    if label in classes:
        return label
    return next((f"not-{key}" for key in classes if f"not-{key}" in classes), None)
