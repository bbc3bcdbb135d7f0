"""Which image a table means by a path or a file name."""

import pytest

from stream_app.transfer.tables.matching import match_images

NFC, NFD = "caf\u00e9.jpg", "cafe\u0301.jpg"
IDS = ["top.jpg", "2023/top.jpg", "2023/twice.jpg", "2024/twice.jpg", "2024/trip/once.jpg", f"2024/{NFD}"]
PHOTOS = {id_: f"/home/me/Pictures/{id_}" for id_ in IDS}


@pytest.mark.parametrize("files", [PHOTOS, dict.fromkeys(PHOTOS)], ids=["photos", "vectors"])
@pytest.mark.parametrize(
    ("name", "id_"),
    [
        ("top.jpg", "top.jpg"),
        ("2024\\twice.jpg", "2024/twice.jpg"),
        (".\\2024\\twice.jpg", "2024/twice.jpg"),
        ("../Pictures/2024/twice.jpg", "2024/twice.jpg"),
        ("/home/me/Pictures/2023/top.jpg", "2023/top.jpg"),
        ("D:\\Photos\\2023\\top.jpg", "2023/top.jpg"),
        ("\\\\nas\\photos\\2024\\twice.jpg", "2024/twice.jpg"),
        ("file:///home/me/Pictures/2024/caf%C3%A9.jpg", f"2024/{NFD}"),
        (NFC, f"2024/{NFD}"),
        ("once.jpg", "2024/trip/once.jpg"),
        ("once", "2024/trip/once.jpg"),
        ("trip/once.jpg", "2024/trip/once.jpg"),
        ("2025/once.jpg", "2025/once.jpg"),
        ("2025\\top.jpg", "2025/top.jpg"),
        ("once.png", "once.png"),
    ],
)
def test_a_name_finds_its_image_or_waits_for_it(files, name, id_):
    ids, ambiguous = match_images([name], files)
    assert (ids.get(name, name), ambiguous) == (id_, {})


def test_a_full_path_waits_under_the_id_that_its_photo_will_have():
    names = ["/home/me/Pictures/2025/top.jpg", "D:\\P\\2024\\twice.jpg", "D:\\P\\2026\\top.jpg"]
    assert list(match_images(names, PHOTOS).ids.values()) == ["2025/top.jpg", "2024/twice.jpg", "2026/top.jpg"]


def test_a_folder_before_flat_ids_is_dropped_unless_the_table_also_uses_ids():
    files = dict.fromkeys(["a.jpg", "b.jpg"])
    assert match_images(["images/a.jpg"], files).ids == {"images/a.jpg": "a.jpg"}
    assert match_images(["images/a.jpg", "b.jpg"], files).ids == {}


def test_ids_that_are_no_file_names_are_left_alone():
    names = ["shop/1", "2", "1.5", "a\\b"]
    assert match_images(names, dict.fromkeys(["1", "shop/2"])) == ({}, {})


def test_exact_ids_win_over_their_other_spellings():
    files = dict.fromkeys([NFC, NFD, "x\\a.jpg", "x/a.jpg"])
    assert match_images([*files, "x\\new.jpg"], files) == ({}, {})


def test_an_ambiguous_name_is_not_guessed():
    assert "could be '2023/twice.jpg' or '2024/twice.jpg'" in match_images(["twice.jpg"], PHOTOS).ambiguous["twice.jpg"]
    assert "could each be 'top.jpg'" in match_images(["/x/top.jpg", "/y/top.jpg"], PHOTOS).ambiguous["/y/top.jpg"]
