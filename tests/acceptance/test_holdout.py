"""Holding users out on a stranger's feed, through the client, the command and the metrics of a real service."""

import pytest

from eyeful import Client, InvalidInputError, RefusedError
from tests.rig import clustered
from tests.service import Service, ok

KEY = "the-operators-key"
USERS = [f"user{number}" for number in range(160)]


def test_held_out_users_get_a_strangers_feed_and_the_groups_are_compared(tmp_path):
    service = Service(tmp_path, "--encoder", "none", "--scale", "likes", EYEFUL_API_KEY=KEY)
    with service, Client(service.url, KEY) as client:
        service.http.headers["Authorization"] = f"Bearer {KEY}"
        service.add(clustered(3, 10))
        client.add_interactions([(f"fan{fan}", image, "like") for image in range(6) for fan in range(20 - 3 * image)])
        client.tag([(image, ["odd"]) for image in range(1, 30, 2)], wait=True)
        service.settle()
        assert client.status().holdout is None
        with pytest.raises(InvalidInputError, match="share"):
            client.start_holdout(10)

        client.start_holdout(0.5)
        pages = {user: client.recommendations(user, n=3) for user in USERS}
        held = [user for user, page in pages.items() if page.results[0].why.reason == "holdout"]
        strangers = client.request("GET", "recommendations", n=3)["results"]
        assert all(pages[user].images == [each["image"] for each in strangers] for user in held)
        assert not {*client.recommendations(held[0], cursor=pages[held[0]].next).images} & {*pages[held[0]].images}
        assert {*client.recommendations(held[0], tags=["odd"], exclude=["1"]).images} == {*map(str, range(3, 30, 2))}
        assert "too little to tell" in ok("status", "--url", service.url, EYEFUL_API_KEY=KEY)

        clicks = [(user, image, "click") for user in USERS for image in range(1 if user in held else 5)]
        client.add_interactions(clicks, wait=True)
        client.add_interactions([(USERS[0], 29, "purchase")], wait=True)
        assert "0" not in client.recommendations(held[0]).images
        with Client(service.url, client.token("ann").token) as guest:
            assert guest.status().holdout is None
            with pytest.raises(RefusedError):
                guest.stop_holdout()

        client.stop_holdout()
        assert client.recommendations(held[0], n=1).results[0].why.reason != "holdout"
        compared = client.status().holdout
        assert compared.stopped > compared.started
        assert compared.users == {"personal": len(USERS) - len(held), "held_out": len(held)}
        assert compared.rates[0].verdict == "better"
        assert [rate.measure for rate in compared.rates] == ["clicks_per_user", "likes_per_user", "purchases_per_user"]
        assert f"{compared.rates[0].lift:+.1%}" in ok("status", "--url", service.url, EYEFUL_API_KEY=KEY)
        metrics = service.http.get(service.url + "/metrics").text
        assert f'eyeful_holdout_lift{{bound="low",measure="clicks_per_user"}} {compared.rates[0].low}' in metrics
        assert "eyeful_holdout_share 0.0" in metrics
