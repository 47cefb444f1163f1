import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.classes import class_keys

SPELLINGS = {
    ("covid",): [
        "COVID",
        "Covid-19",
        "covid_19",
        "COVID19",
        "SARS-CoV-2",
        "COVID-19, ARDS",
        "Pneumonia/Viral/COVID-19",
        "COVID+",
    ],
    ("pneumonia",): [
        "PNEUMONIA",
        "Viral Pneumonia",
        "Lung_Opacity",
        "E.Coli",
        "Effusion|Pneumonia",
        "Non-COVID pneumonia",
    ],
    ("tuberculosis",): ["TB", " Tuberculosis ", "active_tb"],
    ("normal",): ["NORMAL", "No Finding", "No_findings", "healthy"],
    (): ["", " ", "-", "?", "todo", "N/A", "unlabeled"],
    ("non-covid",): ["Non-COVID", "non covid"],
    ("covid-negative",): [
        "COVID-",
        "covid -ve",
        "COVID (-)",
        "COVID \u2013",
        "COVID, negative",
        "COVID/negative",
        "Covid negative",
    ],
    ("tb-ruled-out",): ["TB; ruled out"],
    ("uncertain-tb",): ["?TB"],
    ("normal-cardiomegaly",): ["Normal, Cardiomegaly"],
    ("abnormal",): ["Abnormal"],
    ("1",): ["1", "1.0"],
    ("minus-1",): ["-1", "-1.0"],
    ("covid", "normal"): ["covid|normal"],
}


@pytest.mark.parametrize(
    ("keys", "text"), [(keys, text) for keys, texts in SPELLINGS.items() for text in texts]
)
def test_spellings(keys, text):
    assert class_keys(text) == keys


@given(st.text(max_size=30))
def test_a_key_is_its_own_spelling(text):
    for key in class_keys(text):
        assert class_keys(key) == (key,)
