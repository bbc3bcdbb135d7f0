from hypothesis import given, settings
from hypothesis import strategies as st
from pathvalidate import is_valid_filename

from stream_app.transfer.originals import safe_names

PIECES = ["a", "A", "/", "\\", "..", ".", " ", ":", "\0", "\u202e", "con", ".jpg", " (2)", "é" * 150]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1).map("".join), min_size=1, unique=True))
def test_names_stay_inside_the_folder_and_none_overwrites_another(ids):
    names = [name.casefold() for name in safe_names(ids)]
    assert len(set(names)) == len(ids)
    assert not any(other.startswith(f"{name}/") for name in names for other in names)
    for part in "/".join(names).split("/"):
        assert is_valid_filename(part)
        assert part.strip(".")
