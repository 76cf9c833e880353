import os
import stat

import pytest

import cutpoints as cp
from cutpoints.files import replacing


def test_a_new_file_is_like_any_other(tmp_path):
    (tmp_path / "ordinary.csv").write_text("a")
    with replacing(tmp_path / "new.csv") as draft:
        draft.write_text("b")
        assert draft.suffix == ".csv" and not (tmp_path / "new.csv").exists()

    assert sorted(os.listdir(tmp_path)) == ["new.csv", "ordinary.csv"]
    assert (tmp_path / "new.csv").stat().st_mode == (tmp_path / "ordinary.csv").stat().st_mode


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(error), replacing(path) as draft:
        draft.write_text("half")
        raise error

    assert path.read_text() == "old" and os.listdir(tmp_path) == ["page.html"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link.html").symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")

    assert link.is_symlink() and path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/page.html", "does not exist"), (".", "is a folder")]
)
def test_a_bad_place_is_refused_before_any_work(tmp_path, name, cause):
    with pytest.raises(cp.CutpointsError, match=cause), replacing(tmp_path / name):
        pytest.fail("the block ran")


def test_no_permission_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    with pytest.raises(cp.CutpointsError, match="no permission"), replacing(tmp_path / "a"):
        pytest.fail("the block ran")
