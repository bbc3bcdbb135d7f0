"""Indexing by hand, for the tests that use a rig."""

from concurrent.futures import ThreadPoolExecutor, wait

from stream_app.encoders.classic import Classic
from stream_app.photos.stars import StarRules
from workers.indexer.indexer import Indexer
from workers.runtime.supervisor import StopToken


class Counting(Classic):
    encoded = 0

    def encode_image(self, image):
        self.encoded += 1
        return super().encode_image(image)


def index(rig, *folders, **rules):
    """Reads the folders once, as after a restart. Returns how many photos were encoded, and what was skipped."""
    encoder, wanted = Counting(), dict.fromkeys(folders, StarRules(**rules))
    indexer = Indexer(rig.replica, encoder, wanted, index_requests=None, uploads=None)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(indexer.index, wanted, StopToken())
        while wait([reading], timeout=0.002).not_done:
            rig.learn()
    reading.result()
    rig.learn()
    return encoder.encoded, {path.name: cause for path, cause in indexer.skipped.items()}
