"""The hash that stands for a user wherever their id must not outlive their erasure."""

import hashlib


def keyed_hash(secret: bytes, user: str) -> str:
    return hashlib.blake2b(user.encode(), key=secret, digest_size=16).hexdigest()
