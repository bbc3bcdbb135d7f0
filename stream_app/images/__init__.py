"""From the bytes of an image to its vector: decoding, and the encoders."""
