import pytest
from PIL import Image

from eyeful import Client, InvalidInputError
from tests.photos import photo
from tests.service import Service


def test_the_client_gets_copies_and_relevance_and_cannot_avoid_words_without_a_text_encoder(tmp_path):
    with Service(tmp_path, "--encoder", "classic") as service, Client(service.url) as client:
        for name, seed in {"query": 1, "copy": 1, "other copy": 1, "two": 2, "three": 3}.items():
            client.upload(name, photo(seed), wait=True)
        best = client.similar("query").results[0]
        assert {best.image, *best.copies} == {"copy", "other copy"}
        assert best.relevance == pytest.approx(0.76, abs=0.01)
        assert len(service.get("similar", image="query", fold="false")["results"]) == 4
        session = client.search(image="query")
        assert len(client.select(session.session, ["two"], fold=False).results) == 3
        with pytest.raises(InvalidInputError, match="avoid: this library's encoder reads no text"):
            client.select(session.session, ["three"], avoid="red")


@pytest.mark.models
def test_words_are_avoided_and_may_fit_nothing(tmp_path):
    for colour in "red", "green", "blue":
        Image.new("RGB", (64, 48), colour).save(tmp_path / f"{colour}.png")
    with Service(tmp_path, tmp_path) as service, Client(service.url) as client:
        service.settle()
        assert not client.search("plain blue").nothing_fits
        assert client.search("a giraffe eating leaves in the savanna").nothing_fits
        for colour in "red", "blue":
            assert client.similar("green.png", avoid=colour).images[-1].endswith(f"{colour}.png")
        with pytest.raises(InvalidInputError, match="9 phrases"):
            client.search("blue", avoid="a,b,c,d,e,f,g,h,i")
