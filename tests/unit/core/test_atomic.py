"""Atomic writes."""

import stat
import sys

import pytest

from stream_app.core.disk import open_atomically, unique_draft, write_atomically


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    def interrupted_write():
        with open_atomically(tmp_path / "file") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    write_atomically(tmp_path / "file", b"old")
    with pytest.raises(KeyboardInterrupt):
        interrupted_write()
    assert contents(tmp_path) == {"file": b"old"}


def test_the_next_write_clears_the_draft_that_a_crash_left(tmp_path):
    (tmp_path / "file.partial").write_bytes(b"a longer draft")
    write_atomically(tmp_path / "file", b"new")
    assert contents(tmp_path) == {"file": b"new"}


def test_writers_with_unique_drafts_do_not_mix(tmp_path):
    with open_atomically(tmp_path / "file", draft=unique_draft(tmp_path)) as file:
        file.write(b"slow")
        write_atomically(tmp_path / "file", b"quicker", draft=unique_draft(tmp_path))
        assert (tmp_path / "file").read_bytes() == b"quicker"
    assert contents(tmp_path) == {"file": b"slow"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_private_file_is_private_from_its_first_byte(tmp_path):
    with open_atomically(tmp_path / "file", draft=tmp_path / "draft", permissions=0o600):
        assert stat.S_IMODE((tmp_path / "draft").stat().st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600
