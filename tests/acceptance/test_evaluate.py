import csv

import numpy as np
import pytest
from PIL import Image

from tests.datasets import subject_likes, two_schools, write
from tests.photos import photo
from tests.service import run


def results(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {(experiment, row, column): value for experiment, row, column, value in csv.reader(file)}


def test_a_researcher_fixes_the_test_users_and_has_predictions_scored_on_the_saved_split(tmp_path):
    data, first, second = two_schools(users=8, images=40), tmp_path / "first", tmp_path / "second"
    data.save_part(tmp_path / "ratings.csv", data.ratings)
    np.savez(tmp_path / "vectors.npz", ids=data.images.ids, vectors=data.images.vectors)
    command = "evaluate", "taste", tmp_path / "ratings.csv", tmp_path / "vectors.npz", "--resamples", 0, "--stream", 20

    done = run(*command, "--out", first, "--test-users", write(tmp_path / "users.csv", "user", [["u03"], ["u04"]]))
    assert done.returncode == 0, done.stderr
    assert "Shades of Meaning" in done.stdout
    assert "<svg" in (first / "report.html").read_text("utf-8")
    assert data.read_split(first / "split").query.by_user().keys() == {3, 4}

    theirs = f"Theirs={first / 'predictions'}"
    done = run(*command, "--out", second, "--seed", 5, "--split", first / "split", "--predictions", theirs)
    assert done.returncode == 0, done.stderr
    for experiment, column in ("Unseen images", "RMSE"), ("Held-out users", "10-shot"):
        ours = float(results(first)[experiment, "Eyeful", column])
        assert float(results(second)[experiment, "Theirs", column]) == pytest.approx(ours)


def test_a_developer_is_told_first_whether_the_feed_beats_the_best_rival(tmp_path):
    vectors, rows = subject_likes()
    np.savez(tmp_path / "vectors.npz", ids=[f"{row}.jpg" for row in range(len(vectors))], vectors=vectors)
    log = write(tmp_path / "log.csv", "user,image,time,event", [(*row, "download") for row in rows])

    done = run("evaluate", "feed", log, tmp_path / "vectors.npz", "--users", 25, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("## Does Eyeful beat the best simple rival?\n")
    assert float(results(tmp_path)["Does Eyeful beat the best simple rival?", "All users", "users"]) == 25
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")


def test_retrieval_is_evaluated_on_a_folder_and_a_missing_image_is_named(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in range(12):
        (folder / f"{number}.png").write_bytes(photo(number // 4))
    (folder / "broken.png").write_bytes(b"not a picture")
    rows = [(number, f"class {number // 4}") for number in range(12)]
    labels = write(tmp_path / "labels.csv", "image,kind", rows)
    command = "evaluate", "retrieval", labels, folder, "--encoder", "classic", "--columns", "label=kind"

    done = run(*command, "--sessions", 8, "--trials", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Skipped" in done.stderr
    assert float(results(tmp_path)["Learning curves", "Rocchio", "preliminary, last quarter"]) == 3 / 24

    write(labels, "image,kind", [*rows, ("broken", "class 0")])
    done = run(*command, "--out", tmp_path)
    assert done.returncode == 1
    assert "line 14: image 'broken' is not in photos" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.models
def test_retrieval_is_evaluated_on_a_table_of_queries(tmp_path):
    colours = ["red", "green", "blue", "yellow", "black", "white"]
    (folder := tmp_path / "photos").mkdir()
    for colour in colours:
        Image.new("RGB", (64, 48), colour).save(folder / f"{colour}.png")
    rows = [(colour, f"{words} {colour}") for colour in colours for words in ("plain", "all", "just", "solid", "pure")]
    queries = write(tmp_path / "queries.csv", "image,caption", rows)

    done = run("evaluate", "retrieval", queries, folder, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert float(results(tmp_path)["Searches in other words", "Images that others have sought", "first, taught"]) == 1
    assert "reads no text" in run("evaluate", "retrieval", queries, folder, "--encoder", "classic").stderr
