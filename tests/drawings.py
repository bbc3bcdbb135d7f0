"""Pictures and texts for the pretrained encoders."""

from PIL import Image, ImageDraw

TEXTS = {
    "plain": "a horse in a field",
    "punctuated": "  Black/White <Photo>, of a DOG's   bowl!\n",
    "accented": "Été à 東京",
    "too long": "a red bus and " * 40,
}


def pictures() -> dict[str, Image.Image]:
    house = Image.new("RGB", (480, 320), "skyblue")
    draw = ImageDraw.Draw(house)
    draw.rectangle((0, 240, 480, 320), "forestgreen")
    draw.rectangle((120, 150, 280, 270), "wheat")
    draw.polygon([(100, 150), (200, 70), (300, 150)], "firebrick")
    draw.rectangle((180, 200, 220, 270), "saddlebrown")
    draw.ellipse((370, 30, 440, 100), "gold")
    planes = [Image.effect_mandelbrot((200, 301), (-2, -1.5, 1, 1.5), steps) for steps in (10, 30, 90)]
    return {"house": house, "fractal": Image.merge("RGB", planes)}
