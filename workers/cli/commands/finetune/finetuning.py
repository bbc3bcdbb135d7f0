"""Fine-tuning: gathers the ratings and the pixels, trains, and writes and judges the encoder."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from eyeful import Client
from stream_app.core.arrays import Floats, Keys
from stream_app.core.errors import InvalidInputError, needs_extra
from stream_app.core.events import Rated
from stream_app.core.scale import Scale
from stream_app.encoders import dinov2, siglip
from stream_app.encoders.custom import MANIFEST
from stream_app.evaluation.collection import Collection
from stream_app.evaluation.taste.dataset import Dataset
from stream_app.evaluation.taste.split import Ratings, Split, drawn
from stream_app.photos.folders import photos_in
from stream_app.transfer.tables.ratings import RatingRow
from stream_app.transfer.tables.reading import IMAGE, BadRow, Heading, read_table
from workers.cli.commands.export import facts
from workers.cli.commands.finetune import TrainingOptions
from workers.cli.connection import check_settings, connect, is_new
from workers.cli.options import ClientOptions, OutputOptions, TableOptions
from workers.cli.output import tell
from workers.runtime.console import progress_bar, start_logging

with needs_extra("finetune", "fine-tuning"):
    from stream_app.finetuning.frozen import FrozenTokens
    from stream_app.finetuning.network import Network, export
    from stream_app.finetuning.training import Targets, Trainer, device
    from stream_app.finetuning.verdict import judged

FEWEST_IMAGES = 20
WORKSPACE = ".eyeful-training"  # It is deleted, so no user may have a folder of this name.

Read = Callable[[str], bytes]

logger = logging.getLogger(__name__)


def finetune(
    folder: Path, training: TrainingOptions, table: TableOptions, library: ClientOptions, output: OutputOptions
) -> None:
    """Trains an encoder, writes it to `folder`, and says whether it beats its base."""
    start_logging()
    if (folder / MANIFEST).exists() or (any(folder.glob("*")) and not (folder / WORKSPACE).exists()):
        what = "an encoder" if (folder / MANIFEST).exists() else "other files"
        raise InvalidInputError(f"{folder} holds {what} already; name a new folder")
    backbone = {"siglip": siglip.BACKBONE, "dinov2": dinov2.BACKBONE}[training.base]
    with ExitStack() as stack:
        if training.ratings and training.images:
            data, read = _from_files(training.ratings, training.images, library.scale, table)
        elif library.url or library.location.redis or is_new(library):
            data, read = _from_library(stack.enter_context(connect(library)).client)
        else:
            # The library gets a process of its own, as Faiss and PyTorch each bring an OpenMP that clash on macOS.
            client = stack.enter_context(Client.open(library.location.data, key=library.api_key))
            check_settings(client, library)
            data, read = _from_library(client)
        rated = np.unique(data.ratings.images)
        if len(rated) < FEWEST_IMAGES:
            raise InvalidInputError(
                f"only {len(rated)} images have both ratings and pixels; rate {FEWEST_IMAGES} at least"
            )
        random = np.random.default_rng(training.seed)
        if training.split:
            split = data.read_split(training.split)
        else:
            split = drawn(data.ratings, random, test_users=rated[:0], long_tail=False)
        ids = [data.images.ids[image] for image in rated]
        attributes = _attributes(data, training, table)[rated]
        work = _workspace(folder, ids, training.base, training.layers)
        tokens = FrozenTokens(work, backbone, training.layers, ids)
        with progress_bar("Running the frozen layers", len(ids)) as bar:
            for done in tokens.fill(read):
                bar.advance(done)

    readable = tokens.readable()
    split = Split(*(_renumbered(part, rated, readable) for part in split))
    if not all(len(part) for part in split[:3]):
        raise InvalidInputError("too few of the rated images can be read; `eyeful add` their folder again")
    train = np.unique(split.train.images)
    validation = np.unique(split.validation.images)
    targets = Targets.of(split, attributes)

    network = Network(backbone, tokens.top)
    everything = np.arange(len(ids))
    trainer = Trainer(network, tokens, targets, train, validation)
    logger.info("Training on %s with %d images, and %d to stop by", device().type.upper(), len(train), len(validation))
    before = trainer.vectors(everything)
    state = work / f"state-{_digest(targets.values.tobytes(), train.tobytes(), training.rate)}"
    if state.exists():
        logger.info("Going on from the last epoch that was saved")
    with progress_bar("Training") as bar:
        for done in trainer.fit(before, training.rate, training.epochs, state):
            bar.advance(done)
    best = int(np.argmin(trainer.errors))
    logger.info(
        "Held-out error before training and after each epoch: %s", ", ".join(f"{e:.3f}" for e in trainer.errors)
    )

    verdict = judged(before, trainer.vectors(everything) if best else before, split, data.scale)
    export(folder, training.base, backbone, network.top())
    shutil.rmtree(folder / WORKSPACE)
    sentence = str(verdict)
    if verdict.is_better:
        sentence += f"\nTo switch to it, run `eyeful reindex --encoder {folder}`."
    tell(msgspec.structs.asdict(verdict) | {"better": verdict.is_better, "errors": trainer.errors}, sentence, output)


def _from_files(ratings: Path, folder: Path, scale: Scale | None, table: TableOptions) -> tuple[Dataset, Read]:
    paths = {photo.id: photo.path for photo in sorted(photos_in(folder, {folder: ""}, lambda *_: None))}
    data = Dataset.read(ratings, _named(list(paths), folder.name), scale, table.columns, **table.reading())
    return data, lambda id_: paths[id_].read_bytes()


def _from_library(client: Client) -> tuple[Dataset, Read]:
    """The library's ratings, and a reader of its images. A file on another machine is fetched as its thumbnail."""
    images = {image.id: image for image in client.images() if image.digest}
    if not images:
        raise InvalidInputError("the library has no image files to train on; pass --ratings FILE --images FOLDER")
    collection = _named(sorted(images), "the library")
    ratings = map(msgspec.json.Decoder(Rated).decode, facts(client, "ratings"))
    rows = sorted((each.time, each.user, each.image, each.rating) for each in ratings if each.image in images)
    located = [
        (RatingRow(0, user, image, rating, time), collection.row_of(image)) for time, user, image, rating in rows
    ]

    def read(id_: str) -> bytes:
        path = Path(images[id_].path or "")
        return path.read_bytes() if path.is_file() else b"".join(client.download("thumbnails", id=id_))

    return Dataset.of("the library", located, collection, Scale.parse(client.status().scale)), read


def _named(ids: list[str], source: str) -> Collection:
    return Collection(ids, np.zeros((len(ids), 0)), source)


def _attributes(data: Dataset, training: TrainingOptions, table: TableOptions) -> Floats:
    """The attributes' values, as (images, attributes), with NaN where a value is not given."""
    values = np.full((len(data.images.ids), len(training.attribute)), np.nan)
    path = training.attributes
    if path:
        wanted = [IMAGE, *(Heading(name, "number", sparse=True) for name in training.attribute)]
        rows = read_table(path, wanted, decimal=table.decimal, encoding=table.encoding)
        named = (
            row if isinstance(row, BadRow) else _Attributes(row.line, row.values[0], row.values[1:]) for row in rows
        )
        for row, image in data.images.located(named, path):
            values[image] = np.array(row.values, np.float64)
    for name, column in zip(training.attribute, values[data.ratings.images].T, strict=True):
        if len(np.unique(column[np.isfinite(column)])) < 2:
            raise InvalidInputError(f"{path}: {name!r} is the same or empty for every rated image; leave it out")
    return values


class _Attributes(NamedTuple):
    line: int
    image: str
    values: Sequence[float | None]


def _renumbered(ratings: Ratings, rated: Keys, readable: Keys) -> Ratings:
    kept = ratings[np.isin(ratings.images, rated[readable])]
    return Ratings(kept.users, np.searchsorted(rated, kept.images), kept.values)


def _workspace(folder: Path, *inputs: object) -> Path:
    """The folder for work in progress. What an earlier run has left is used only if it had the same inputs."""
    work = folder / WORKSPACE / _digest(*inputs)
    if not work.exists():
        shutil.rmtree(work.parent, ignore_errors=True)
        work.mkdir(parents=True)
    return work


def _digest(*inputs: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:16]
