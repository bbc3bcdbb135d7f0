import numpy as np
import pytest

from stream_app.core.errors import UnreadableImageError
from stream_app.images.decoding import decode
from tests.photos import dng, photo


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_a_raw_file_is_seen_upright_through_its_preview(orientation, turns):
    assert np.array_equal(decode(dng(1, orientation), name="a.DNG"), np.rot90(np.asarray(decode(photo(1))), turns))


def test_a_cut_raw_file_is_refused():
    with pytest.raises(UnreadableImageError, match="damaged"):
        decode(dng(1)[:200], name="a.dng")
