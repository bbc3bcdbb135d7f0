"""Small simulated data sets for the evaluation."""

import csv

import numpy as np

from stream_app.core.scale import Scale
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.split import Ratings


def collection(vectors):
    return Collection([f"{row}.jpg" for row in range(len(vectors))], vectors, "vectors.npz")


def two_schools(users=24, images=130, width=8):
    """Everyone rates everything. Even and odd users agree on the first feature and disagree on the second."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((images, width))
    user, image = np.indices((users, images)).reshape(2, -1)
    values = 3 + 0.6 * vectors[image, 0] + 0.6 * (-1) ** user * vectors[image, 1] + random.normal(0, 0.3, len(user))
    ratings = Ratings(user, image, values.clip(1, 5).round(2))
    names = {f"u{number:02}": number for number in range(users)}
    return Dataset("ratings.csv", names, collection(vectors), ratings, Scale(1, 5), timed=False)


def blurred_classes(classes=5, size=40, width=16):
    random = np.random.default_rng(0)
    labels = np.arange(classes * size) // size
    vectors = random.standard_normal((classes, width))[labels] + 1.6 * random.standard_normal((len(labels), width))
    members = {f"class {label}": set(np.flatnonzero(labels == label).tolist()) for label in range(classes)}
    return Classes("labels.csv", collection(vectors), members)


def subject_likes():
    """Vectors of five subjects, and rows of user, image and time. Each user likes one subject, and 12 come late."""
    random = np.random.default_rng(0)
    vectors = random.standard_normal((5, 16))[np.arange(200) // 40] + 0.5 * random.standard_normal((200, 16))
    rows = []
    for user in range(36):
        count, days = (20, (0, 100)) if user < 24 else (6, (95, 100))
        images = 40 * (user % 5) + random.permutation(40)[:count]
        times = 1_600_000_000 + (86_400 * random.uniform(*days, count)).astype(int)
        rows += [(f"u{user:02}", f"{image}.jpg", time) for image, time in zip(images, times, strict=True)]
    return vectors, rows


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path
