"""Images encoded a second beside the same model in PyTorch, and what a large JPEG costs beside a small one."""

import argparse
import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import platformdirs
import torch
from PIL import Image
from transformers import SiglipVisionModel

from stream_app.core.arrays import Floats, unit
from stream_app.encoders.siglip import SIDE, WEIGHTS, Siglip
from stream_app.images.decoding import decode

BATCH = 16


def per_second(encode: Callable[[list[bytes]], Floats], files: list[bytes]) -> tuple[float, Floats]:
    encode(files[:4])
    start, vectors = time.perf_counter(), encode(files)
    return len(files) / (time.perf_counter() - start), unit(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="small JPEGs")
    parser.add_argument("large", type=Path, help="a detailed photo, which is scaled to 24 megapixels")
    options = parser.parse_args()
    files = [path.read_bytes() for path in sorted(options.folder.glob("*.jpg"))[:: 1000 // 64]]
    encoder = Siglip(platformdirs.user_cache_path("eyeful"))
    reference = SiglipVisionModel.from_pretrained(WEIGHTS.repository, revision=WEIGHTS.revision).eval()

    def ours(some: list[bytes]) -> Floats:
        with ThreadPoolExecutor(2) as pool:  # as the indexer does
            return np.array(list(pool.map(lambda file: encoder.encode_image(decode(file, side=encoder.side)), some)))

    @torch.inference_mode()
    def theirs(some: list[bytes]) -> Floats:
        squares = [decode(file).resize((SIDE, SIDE), Image.Resampling.BICUBIC) for file in some]
        pixels = torch.tensor(np.array(squares, np.float32)).permute(0, 3, 1, 2) / 127.5 - 1
        return torch.cat([reference(pixel_values=batch).pooler_output for batch in pixels.split(BATCH)]).numpy()

    (rate, vectors), (their_rate, their_vectors) = per_second(ours, files), per_second(theirs, files)
    cosine = (vectors * their_vectors).sum(1).mean()
    print(
        f"{rate:.1f}/s on {encoder.device}, PyTorch {their_rate:.1f}/s: {rate / their_rate:.1f}x at cosine {cosine:.4f}"
    )
    large = io.BytesIO()
    Image.open(options.large).convert("RGB").resize((6000, 4000)).save(large, "JPEG", quality=92)
    slowed = rate / per_second(ours, [large.getvalue()] * 24)[0]
    print(f"a 24-megapixel JPEG of {large.tell() / 1e6:.1f} MB costs {slowed:.2f}x a small one")


if __name__ == "__main__":
    main()
