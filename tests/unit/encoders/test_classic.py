import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from stream_app.core.arrays import unit
from stream_app.core.errors import InvalidInputError, SetupError
from stream_app.encoders.classic import SIDE, Classic, colour, shape, texture
from stream_app.encoders.encoder import load_encoder


def stripes(across: int, down: int, ink: str = "white") -> Image.Image:
    rows, columns = np.indices((SIDE, SIDE))
    image = Image.new("RGB", (SIDE, SIDE))
    image.paste(ink, mask=Image.fromarray((across * columns + down * rows) % 16 < 8))
    return image


def oval(fill: str, shift: int) -> Image.Image:
    image = Image.new("RGB", (300, 300), "navy")
    ImageDraw.Draw(image).ellipse((20 + shift, 100 + shift, 270 + shift, 190 + shift), fill)
    return image


@pytest.mark.parametrize("size", [(1, 1), (1, 5000), (5000, 2), (300, 200)])
@pytest.mark.parametrize("fill", ["black", "white", "red"])
def test_any_image_gets_a_usable_vector(size: tuple[int, int], fill: str) -> None:
    vector = Classic().encode_image(Image.new("RGB", size, fill))
    assert (vector.shape, vector.dtype) == ((Classic.width,), np.float32)
    assert np.linalg.norm(vector) == pytest.approx(np.sqrt(1 + 9 + 9))


@pytest.mark.parametrize(
    ("fill", "bin_"),
    [("#ff0000", 3), ("#ff0010", 3), ("#ffc0c0", 1), ("#006000", 18), ("black", 48), ("#fafaff", 53)],
)
def test_a_flat_colour_fills_one_bin(fill: str, bin_: int) -> None:
    assert colour(Image.new("RGB", (4, 4), fill))[bin_] == 1


def test_colours_count_by_their_area() -> None:
    assert colour(stripes(1, 0, "red"))[[3, 48]].tolist() == [0.5, 0.5]


def test_faint_noise_is_not_texture() -> None:
    levels = np.random.default_rng(0).integers(100, 103, (SIDE, SIDE), np.uint8)
    assert texture(Image.fromarray(levels))[:, 0].tolist() == [1, 1, 1]


def test_a_slope_has_three_brighter_neighbours_whichever_way_it_faces() -> None:
    slope = Image.linear_gradient("L").resize((SIDE, SIDE))
    for turn in (0, 90, 180):
        assert texture(slope.rotate(turn))[1:, 3].tolist() == [1, 1]


@pytest.mark.parametrize(("across", "down", "direction"), [(1, 0, 0), (1, 1, 1), (0, 1, 2), (-1, 1, 3)])
def test_edges_count_towards_their_direction(across: int, down: int, direction: int) -> None:
    edges = shape(stripes(across, down).convert("L"))[:, :4]
    assert (edges[:, direction] > 0.95 * edges.sum(axis=1)).all()


def test_edges_count_in_the_quarter_where_they_lie() -> None:
    image = Image.new("L", (SIDE, SIDE))
    image.paste(255, (104, 8, 120, 24))
    assert (shape(image)[:, 4] < 1).tolist() == [False, True, False, False, False]


def test_a_shifted_picture_is_nearer_than_a_recoloured_or_turned_one() -> None:
    pictures = [oval("red", 0), oval("red", 7), oval("lime", 0), oval("red", 0).rotate(90)]
    vectors = unit(np.array([Classic().encode_image(picture) for picture in pictures]))
    centred = unit(vectors - vectors.mean(axis=0))
    shifted, recoloured, turned = centred[1:] @ centred[0]
    assert shifted > max(recoloured, turned)


def test_a_text_is_refused_with_the_remedy() -> None:
    with pytest.raises(InvalidInputError, match="reindex with siglip"):
        Classic().encode_text("a horse")


def test_it_loads_without_the_cache_or_the_runtime(tmp_path: Path) -> None:
    script = """
import pathlib, sys
from stream_app.encoders.encoder import load_encoder
print(load_encoder("classic", pathlib.Path(sys.argv[1])).width)
print({"onnx", "onnxruntime", "huggingface_hub"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output.split() == ["109", "set()"]
    assert not list(tmp_path.iterdir())


def test_none_is_no_encoder(tmp_path: Path) -> None:
    assert load_encoder("none", tmp_path) is None


def test_an_unknown_encoder_is_refused_with_the_choices(tmp_path: Path) -> None:
    with pytest.raises(SetupError, match="'clip'; choose siglip, dinov2, classic or none"):
        load_encoder("clip", tmp_path)
