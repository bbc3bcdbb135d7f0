"""The full-text index of the images' ids, tags and text fields, kept by Tantivy."""

import re
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterator

import msgspec
import numpy as np
import tantivy
from tantivy import Occur, Query

from stream_app.catalog.catalog import Catalog
from stream_app.catalog.tables import IMAGES, Image
from stream_app.core.arrays import Mask, blocks
from stream_app.core.fields import moment
from stream_app.core.spelling import composed
from stream_app.models.retrieval.index import never
from stream_app.models.retrieval.space import Ranking
from stream_app.storage.store import Store

ID = "$id"  # No field of a caller's begins with $.
SHORTEST_SLIP = 4  # letters; a shorter word is one slip away from too many others
SMALLEST_SERIAL = 10_000  # A whole number from here on may be an article's, and is indexed as a text.
WRITER_BYTES = 30_000_000
_WHOLE_SCORE = 4096  # more than any BM25 score

_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("key", indexed=True, fast=True)
    .add_json_field("texts", tokenizer_name="whitespace", index_option="freq")
    .build()
)
# Chinese and Japanese put no spaces between words, so each of their characters is a word.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}--\p{Han}\p{Hiragana}\p{Katakana}]+|\p{N}+"
_ANALYZER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.regex(_WORD)).filter(tantivy.Filter.ascii_fold()).build()
_SUFFIX = re.compile(r"\.[A-Za-z]\w{1,3}$")
_ACCENTS = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> list[str]:
    """A text's words, without case or accents. Letters and digits make separate words.

    >>> words_of("Tromsø's CAFÉ, img0310"), words_of("红马")
    (['tromso', 's', 'cafe', 'img', '0310'], ['红', '马'])
    """
    plain = text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return _ANALYZER.analyze(plain.casefold())


class TextIndex:
    """The words of each live image, by field. It reads the images that have changed when it is next searched.

    A whole value is also one term, made of its words, so that a match of all of it can be told from a match of part.
    Searches take the `fields` to look in beside the id, or `None` for all, and answer in the order of the keys.
    """

    def __init__(self, catalog: Catalog, store: Store) -> None:
        self.is_tended = False
        self._catalog = catalog
        self._store = store
        self._index = tantivy.Index(_SCHEMA)
        self._index.config_reader("manual")
        self._paths: dict[str, str] = {}  # A field's name may hold any character, and its path in the index may not.
        self._edits = 0
        self._following = threading.Lock()

    def search(
        self, words: list[str], fields: Collection[str] | None, *, slip: bool, whole: bool, apart: bool
    ) -> tuple[Ranking, Mask]:
        """The images that have the words, with their BM25 scores, and which of them have a value that is just those.

        It seeks them as a `whole` value, `apart` in any fields, or both. Each may have a `slip`, unless it has a digit.
        """
        self.follow()
        value = self._anywhere(_whole(words), fields, slip=slip and all(map(str.isalpha, words)))
        each = [(Occur.Must, self._anywhere(word, fields, slip=slip and word.isalpha())) for word in words if apart]
        ways = [Query.boolean_query(each), *([Query.const_score_query(value, _WHOLE_SCORE)] if whole else [])]
        images, scores = self._hits(Query.boolean_query([(Occur.Should, way) for way in ways]))
        return Ranking(images, scores % _WHOLE_SCORE), scores >= _WHOLE_SCORE

    @property
    def is_behind(self) -> bool:
        """Whether it is kept current in the background, and has images left to index."""
        return self.is_tended and self._edits != self._catalog.edits

    def follow(self, interrupted: Callable[[], bool] = never) -> None:
        """Indexes the images that have changed."""
        with self._following:
            edits = self._catalog.edits
            if edits == self._edits:
                return
            is_filled = bool(self._paths)
            with self._index.writer(WRITER_BYTES, num_threads=1) as writer:
                for keys in blocks(self._catalog.edited_since(self._edits), 1024):
                    if interrupted():
                        return
                    for key, image in IMAGES.read(self._store, keys.tolist()).items():
                        if is_filled:
                            writer.delete_documents_by_term("key", key)
                        if image.live:
                            writer.add_json(msgspec.json.encode({"key": key, "texts": self._terms(image)}).decode())
            self._index.reload()
            self._edits = edits

    def _terms(self, image: Image) -> dict[str, str]:
        terms: dict[str, list[str]] = {}
        for field, text in _texts(image):
            if words := words_of(text):
                path = self._paths.setdefault(field, f"f{len(self._paths)}")
                terms.setdefault(path, []).extend([*words, _whole(words)])
        return {path: " ".join(dict.fromkeys(own)) for path, own in terms.items()}

    def _anywhere(self, term: str, fields: Collection[str] | None, *, slip: bool) -> Query:
        paths = [path for field, path in [*self._paths.items()] if fields is None or field == ID or field in fields]
        if slip and len(term.lstrip("=")) >= SHORTEST_SLIP:
            return Query.disjunction_max_query([Query.fuzzy_term_query(_SCHEMA, f"texts.{p}", term) for p in paths])
        return Query.disjunction_max_query([Query.term_query(_SCHEMA, f"texts.{p}", term, "freq") for p in paths])

    def _hits(self, query: Query) -> Ranking:
        searcher = self._index.searcher()
        count = searcher.search(query, 1).count  # type: ignore[attr-defined]
        hits = searcher.search(query, count, count=False).hits if count else []
        keys = np.array(searcher.fast_field_values("key", [address for _, address in hits]), np.int64)
        order = keys.argsort()
        return Ranking(keys[order], np.array([score for score, _ in hits], float)[order])


def _whole(words: list[str]) -> str:
    # Two marks, or one slip would turn a word into the whole value.
    return "==" + "".join(words)


def _texts(image: Image) -> Iterator[tuple[str, str]]:
    """An image's texts, each after its field. A file's name counts as an id, with and without its suffix."""
    file = image.id.rpartition("/")[2]
    yield from ((ID, text) for text in {image.id, file, _SUFFIX.sub("", file)})
    yield from (("tags", tag) for tag in image.labels.tags)
    camera = {"camera": image.shot.camera} if image.shot else {}
    for name, value in {**camera, **image.labels.fields}.items():
        for each in value if isinstance(value, list) else [value]:
            is_serial = isinstance(each, int) and each >= SMALLEST_SERIAL
            if is_serial or (isinstance(each, str) and moment(each) is None):
                yield composed(name), str(each)
