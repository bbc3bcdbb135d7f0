"""Image files: decoding, metadata, thumbnails and uploads."""
