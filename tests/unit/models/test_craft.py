import msgspec
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, uniform_filter1d

from stream_app.core.photos import Craft
from stream_app.models.craft.flaws import Margins, junk_kind
from stream_app.models.craft.measures import faults, measure, worst_fault


def scene():
    """Discs of many sizes that hide each other, whose statistics are close to a photo's."""
    random, image = np.random.default_rng(0), Image.new("L", (480, 360), 120)
    for radius in np.sort(3 / random.uniform(0.03, 1, 2500))[::-1]:
        ImageDraw.Draw(image).circle(tuple(random.uniform(0, 480, 2)), radius, int(random.integers(20, 230)))
    return np.asarray(image, float)


SCENE = scene()
BLURRED = gaussian_filter(SCENE, 5)
MIDDLE = np.hypot(*np.mgrid[-180:180, -240:240]) < 150


def craft(pixels):
    grainy = pixels + np.random.default_rng(1).normal(0, 1, pixels.shape)
    return measure(Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).convert("RGB"))


@pytest.mark.parametrize(
    ("fault", "pixels"),
    [
        ("out of focus", BLURRED),
        ("subject out of focus", np.where(MIDDLE, BLURRED, SCENE)),
        ("shaken", uniform_filter1d(SCENE, 12)),
        ("underexposed", SCENE * 0.4),
        ("overexposed", SCENE * 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_costs_and_is_named(fault, pixels):
    assert sum(faults(craft(pixels)).values()) > sum(faults(craft(SCENE)).values()) + 0.2
    assert worst_fault(craft(pixels), craft(SCENE)) == fault


@pytest.mark.parametrize(
    "pixels",
    [SCENE * 0.15, 200 + SCENE * 0.25, np.where(MIDDLE, SCENE, BLURRED), np.where(MIDDLE, 0, 200.0)],
    ids=["night", "high key", "soft background", "silhouette"],
)
def test_a_style_is_not_junk_even_if_the_words_for_an_accident_fit(pixels):
    assert junk_kind(craft(pixels), Margins(accident=0.1), "a.jpg", has_camera=True) == ""


def test_faint_crisp_edges_are_mist_and_grain_alone_is_an_accident():
    assert junk_kind(craft(np.where(MIDDLE, 40, 48.0)), Margins(), "a.jpg", True) == ""
    assert junk_kind(craft(np.full(SCENE.shape, 20.0)), Margins(), "a.jpg", True) == "accident"


def test_junk_is_told_by_pixels_words_and_file():
    assert junk_kind(craft(BLURRED), Margins(), "a.jpg", True) == "nothing in focus"
    assert junk_kind(craft(BLURRED), Margins(accident=0.1), "a.jpg", True) == "accident"
    assert junk_kind(craft(SCENE), Margins(document=0.1), "a.jpg", True) == "document"
    assert junk_kind(craft(SCENE), Margins(document=0.02), "a.jpg", True) == ""
    assert junk_kind(craft(np.where(SCENE > 60, 220.0, 20)), Margins(document=0.02), "a.jpg", True) == "document"
    assert junk_kind(craft(SCENE), Margins(), "Screenshot_1.png", False) == "screenshot"
    assert junk_kind(craft(SCENE), Margins(screenshot=0.1), "a.jpg", False) == "screenshot"
    assert junk_kind(craft(SCENE), Margins(screenshot=0.1), "a.jpg", True) == ""


@pytest.mark.parametrize("size", [(1, 1), (5000, 2)])
def test_any_image_has_measures_that_can_be_stored(size):
    craft = measure(Image.new("RGB", size))
    assert msgspec.convert(msgspec.to_builtins(craft), Craft) == craft


def test_a_sharp_subject_on_a_plain_background_beats_a_soft_one_before_foliage():
    subject = np.hypot(*np.mgrid[-180:180, -240:240]) < 60
    foliage = 150 + gaussian_filter(np.random.default_rng(0).normal(0, 90, SCENE.shape), 1)
    soft = gaussian_filter(subject.astype(float), 3)
    sharp, blurred = craft(np.where(subject, 30, 150 + SCENE / 20)), craft(30 * soft + foliage * (1 - soft))
    assert min(sharp.subject - blurred.subject, sharp.steadiness - blurred.steadiness) > 0.5
