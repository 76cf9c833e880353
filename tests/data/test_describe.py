import pickle

import numpy as np
import pandas as pd

from cutpoints.data.describe import describe
from cutpoints.io import read


def test_kinds_scales_and_suspected_codes():
    frame = pd.DataFrame(
        {
            "y": [1, 2, 3, 99] * 10,
            "view": ["Agree", "Disagree", "Don't know", None] * 10,
            "age": [*range(20, 58), -9, 999],
            "region": ["<b>north</b>", "south"] * 20,
            "income": [*map(str, range(39)), "lots"],
            "day": pd.date_range("2024-01-01", periods=40),
            "nothing": np.nan,
        }
    )
    description = pickle.loads(pickle.dumps(describe(frame)))
    table = description.tidy()
    kinds = ["scale", "scale", "numbers", "groups", "unclear", "dates", "empty"]
    assert table.kind.tolist() == kinds
    assert table.suspects.tolist()[:4] == [(99,), ("Don't know",), (-9, 999), ()]
    assert table.missing.tolist() == [0, 10, 0, 0, 0, 0, 40]
    assert "view: Disagree (n=10) < Agree (n=10)" in str(description)
    assert "'lots'" in str(description)
    assert "<b>" not in description._repr_html_()


def test_what_was_assumed_in_reading_is_shown(tmp_path):
    (tmp_path / "a.csv").write_text("Wave 2\n\ny;x\n1;0,5\n2;1,5\n")
    text = str(describe(read(tmp_path / "a.csv")))
    assert all(words in text for words in ["semicolons", "line 3", "mark is a comma"])


def test_every_column_of_a_wide_table_is_listed():
    frame = pd.DataFrame(np.nan, index=[0], columns=[f"q{n}_" for n in range(250)])
    text = str(describe(frame))
    assert all(name in text for name in frame)
