import io

import pytest
from PIL import ExifTags, Image

from stream_app.images.thumbnails import thumbnail
from stream_app.images.uploads import digest
from stream_app.photos.folders import photos_in


@pytest.fixture
def file(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret place"
    Image.new("RGB", (1500, 1000), "red").save(tmp_path / "a.jpg", exif=exif, xmp=b"<x>secret place</x>")
    return tmp_path / "a.jpg"


def test_a_thumbnail_is_upright_small_and_holds_no_location(tmp_path, file):
    content = thumbnail(tmp_path, file, digest(file.read_bytes()), "small")
    assert Image.open(io.BytesIO(content)).size == (360, 540)
    assert b"secret" in file.read_bytes()
    assert b"secret" not in content


def test_a_thumbnail_is_cached_and_a_cut_one_is_made_again(tmp_path, file):
    known = digest(file.read_bytes())
    content = thumbnail(tmp_path, file, known, "small")
    [cached] = tmp_path.glob("*/*")
    cached.write_bytes(content[:30])
    assert thumbnail(tmp_path, file, known, "small") == content
    file.unlink()
    assert thumbnail(tmp_path, file, known, "small") == content


def test_a_file_that_has_changed_is_not_cached_under_its_old_digest(tmp_path, file):
    thumbnail(tmp_path, file, "0" * 64, "small")
    assert not list(tmp_path.glob("*/*"))


def test_a_cache_in_a_photo_folder_adds_no_photos_to_it(tmp_path, file):
    thumbnail(tmp_path / "data", file, digest(file.read_bytes()), "small")
    assert [photo.id for photo in photos_in(tmp_path, {tmp_path: ""}, print)] == ["a.jpg"]
