"""The pretrained encoders, as callers use them."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from io import BytesIO
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from PIL import Image

from stream_app.core.arrays import unit
from stream_app.core.errors import InvalidInputError
from stream_app.encoders.directions import directions_of, encoded
from stream_app.encoders.encoder import Encoder, load_encoder
from stream_app.images.decoding import decode
from tests.drawings import pictures

pytestmark = pytest.mark.models
each_encoder = pytest.mark.parametrize("name", ["siglip", "dinov2"])

CACHE = platformdirs.user_cache_path("eyeful")
PICTURES = pictures()


@cache
def encoder(name: str) -> Encoder:
    loaded = load_encoder(name, CACHE)
    assert loaded is not None
    return loaded


def test_a_description_finds_its_picture() -> None:
    siglip = encoder("siglip")
    images = unit(np.array([siglip.encode_image(PICTURES[name]) for name in ("house", "fractal")]))
    texts = np.array([siglip.encode_text(text) for text in ("a drawing of a house", "the Mandelbrot set")])
    assert (texts @ images.T).argmax(axis=1).tolist() == [0, 1]


def test_the_stored_directions_are_those_of_the_prompts() -> None:
    both = encoded(encoder("siglip").encode_text), directions_of("siglip", 768)
    fresh, stored = (np.vstack([each.appeal, each.words, *each.kinds]) for each in both)
    assert (fresh * stored).sum(1).min() > 0.97


@pytest.mark.parametrize("text", ["", "?!", "</s>"])
def test_a_text_without_words_gets_a_usable_vector(text: str) -> None:
    vector = encoder("siglip").encode_text(text)
    assert (vector.shape, vector.dtype) == ((768,), np.float32)
    assert 0 < np.linalg.norm(vector) < np.inf


@pytest.mark.parametrize("text", ["cat,dog", "cat/dog", "cat;dog", "cat-dog", "cat_dog", "cat\N{EM DASH}dog"])
def test_a_mark_between_two_words_parts_them(text: str) -> None:
    np.testing.assert_array_equal(encoder("siglip").encode_text(text), encoder("siglip").encode_text("cat dog"))


def test_dinov2_refuses_a_text_with_the_remedy() -> None:
    with pytest.raises(InvalidInputError, match="reindex with siglip"):
        encoder("dinov2").encode_text("a horse")


@each_encoder
@pytest.mark.parametrize("size", [(1, 1), (1, 60_000), (60_000, 3), (225, 224)])
def test_any_black_image_gets_a_usable_vector(name: str, size: tuple[int, int]) -> None:
    vector = encoder(name).encode_image(Image.new("RGB", size))
    assert (vector.shape, vector.dtype) == ((encoder(name).width,), np.float32)
    assert 0 < np.linalg.norm(vector) < np.inf


@each_encoder
def test_decoding_at_reduced_size_keeps_the_vector(name: str) -> None:
    file = BytesIO()
    PICTURES["house"].resize((3840, 2560)).save(file, "JPEG", quality=90)
    decoded = [decode(file.getvalue(), side=side) for side in (None, encoder(name).side)]
    full, reduced = (unit(encoder(name).encode_image(picture)) for picture in decoded)
    assert full @ reduced > 0.98


@each_encoder
def test_threads_get_the_same_vectors_as_one_caller(name: str) -> None:
    alone = [encoder(name).encode_image(picture) for picture in PICTURES.values()]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(encoder(name).encode_image, 3 * list(PICTURES.values())))
    np.testing.assert_array_equal(together, 3 * alone)


def test_built_encoders_need_neither_the_hub_nor_its_cache(tmp_path: Path) -> None:
    encoder("siglip"), encoder("dinov2")
    script = """
import pathlib, sys
from stream_app.encoders.encoder import load_encoder
sys.modules["huggingface_hub"] = None
cache = pathlib.Path(sys.argv[1])
print(load_encoder("dinov2", cache).width, len(load_encoder("siglip", cache).encode_text("a horse")))
"""
    cleared = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script, CACHE], env=cleared, text=True)
    assert output.split() == ["384", "768"]
