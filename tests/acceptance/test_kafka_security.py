"""TLS and SASL on a real broker, and what an operator is told when a connection fails."""

import asyncio
import base64
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import jwt
import pytest
from confluent_kafka.admin import AclBinding

from stream_app.storage.kafka.connection_faults import connection_fault
from stream_app.storage.kafka.log import Brokers
from tests.kafka.certificates import Authority
from tests.kafka.cluster import Kafka
from tests.programs import free_port
from tests.rig import clustered
from tests.service import eventually

pytestmark = pytest.mark.faults

PASSWORD = "s3cret"
LOGIN = f"--kafka-user me --kafka-password {PASSWORD}"
MODULES = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A broker with a port for each kind of security, and the files and addresses that its clients name."""
    folder = tmp_path_factory.mktemp("certificates")
    ours, theirs = Authority(folder, "ours"), Authority(folder, "theirs")
    plain_logins = f'{MODULES}.plain.PlainLoginModule required user_me="{PASSWORD}";'
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": ours.issue("broker"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ours.certificate,
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain_logins,
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
        "listener.name.clear.sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        # It takes unsigned tokens.
        "listener.name.clear.oauthbearer.sasl.jaas.config": f"{MODULES}.oauthbearer.OAuthBearerLoginModule required;",
        "listener.name.clear.plain.sasl.jaas.config": plain_logins,
    }
    listeners = {"login": "SASL_SSL", "mutual": "SSL", "clear": "SASL_PLAINTEXT"}
    with Kafka(settings=settings, listeners=listeners) as kafka:
        kafka.add_scram_user("me", PASSWORD)
        names = {name: kafka.address_of(name) for name in listeners}
        names |= {"plain": kafka.address, "closed": f"127.0.0.1:{free_port()}"}
        names |= {"alias": names["login"].replace("127.0.0.1", "localhost")}
        names |= {"ours": ours.certificate, "theirs": theirs.certificate}
        names |= {"client": ours.issue("client"), "stranger": theirs.issue("client")}

        def options(text):
            return ["--kafka", *(word.format(**names) for word in text.split())]

        yield SimpleNamespace(kafka=kafka, options=options)


@pytest.mark.parametrize(
    "options",
    [
        "{login} --kafka-ca {ours} " + LOGIN,
        "{login} --kafka-ca {ours} --kafka-mechanism SCRAM-SHA-512 " + LOGIN,
        "{mutual} --kafka-ca {ours} --kafka-certificate {client}",
        "{clear} " + LOGIN,
    ],
)
def test_a_rating_is_learned_over_a_secured_connection(on_redis, secured, options):
    service = on_redis.start("serve", *secured.options(options))
    service.add(clustered(1, 2))
    service.rate([("ann", 0, 5)])
    assert service.ratings("ann") == {"0": 5}
    assert PASSWORD not in service.output()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("{login} --kafka-ca {ours} " + LOGIN + "x", "refuses the password of the user 'me'"),
        ("{login} --kafka-ca {ours} --kafka-mechanism SCRAM-SHA-512 " + LOGIN + "x", "refuses the password"),
        ("{login} --kafka-ca {ours} --kafka-mechanism SCRAM-SHA-256 " + LOGIN, "not offer the mechanism SCRAM-SHA-256"),
        ("{login} --kafka-ca {ours}", "expects a login"),
        ("{login} --kafka-ca {theirs} " + LOGIN, "has a certificate that is not trusted"),
        ("{alias} --kafka-ca {ours} " + LOGIN, "has a certificate for another host"),
        ("{login} " + LOGIN, "expects TLS"),
        ("{mutual} --kafka-ca {ours}", "pass a --kafka-certificate that it trusts"),
        ("{mutual} --kafka-ca {ours} --kafka-certificate {stranger}", "pass a --kafka-certificate that it trusts"),
        ("{plain} --kafka-tls", "check that this port speaks TLS"),
        ("{plain} " + LOGIN, "takes no login on this port"),
        ("{closed}", "takes no connection"),
    ],
)
def test_a_failed_connection_ends_with_its_cause(on_redis, secured, options, cause):
    learner = on_redis.start("learn", *secured.options(options))
    assert learner.process.wait(120) == 1
    assert cause in learner.output().splitlines()[-1]
    assert "Traceback" not in learner.output()
    assert PASSWORD not in learner.output()


class IdentityProvider(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        is_known = self.headers["Authorization"] == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        token = jwt.encode({"sub": "me", "iat": int(time.time()), "exp": int(time.time()) + 600}, None, "none")
        self.send_response(200 if is_known else 401)
        self.end_headers()
        self.wfile.write(f'{{"access_token": "{token}"}}'.encode() if is_known else b"")


def test_a_worker_logs_in_with_the_tokens_of_an_identity_provider(on_redis, secured):
    with HTTPServer(("127.0.0.1", 0), IdentityProvider) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        options = f"{{clear}} --kafka-token-url http://127.0.0.1:{provider.server_port}/token {LOGIN}"
        service = on_redis.start("serve", *secured.options(options))
        service.rate([("ann", "a", 5)])
        assert service.ratings("ann") == {"a": 5}
        refused = on_redis.start("learn", *secured.options(options + "x"))
        assert refused.process.wait(60) == 1
        assert "gives none (it answers 401)" in refused.output()
        provider.shutdown()


def test_a_password_that_changes_under_a_worker_is_named_and_the_worker_recovers(on_redis, secured):
    secured.kafka.add_scram_user("you", PASSWORD)
    login = f"--kafka-mechanism SCRAM-SHA-512 --kafka-user you --kafka-password {PASSWORD}"
    service = on_redis.start("serve", *secured.options("{login} --kafka-ca {ours} " + login))
    service.rate([("ann", "a", 5)])
    secured.kafka.add_scram_user("you", "another")
    secured.kafka.kill()  # A connection that is open stays logged in.
    secured.kafka.start()
    service.prints("refuses the password of the user 'you'")
    secured.kafka.add_scram_user("you", PASSWORD)
    rating = {"ratings": [{"user": "ann", "image": "b", "rating": 1}]}
    eventually(lambda: service.http.post("ratings", params={"wait": True}, json=rating).is_success)
    assert service.ratings("ann") == {"a": 5, "b": 1}


def test_a_learner_that_may_not_join_its_group_says_so(on_redis, secured):
    denial = AclBinding("group", on_redis.namespace, "literal", "User:me", "*", "read", "deny")
    secured.kafka.admin.create_acls([denial])[denial].result()
    learner = on_redis.start("learn", *secured.options("{clear} " + LOGIN))
    assert learner.process.wait(40) == 1
    assert f"may not join the consumer group {on_redis.namespace}" in learner.output()


def test_a_broker_that_advertises_a_closed_port_is_named():
    """The fault is asked for directly, since a worker keeps trying that port for half a minute."""
    closed = f"127.0.0.1:{free_port()}"

    class Misdirecting(Kafka):
        def place(self, node):
            advertised = f"PLAINTEXT://{self.address},OUTSIDE://{closed}"
            return super().place(node) | {"advertised.listeners": advertised}

    with Misdirecting(listeners={"outside": "PLAINTEXT"}) as kafka:
        fault = asyncio.run(connection_fault(Brokers([kafka.address_of("outside")]).client_settings()))
        assert f"advertised.listeners send clients: the broker at {closed} takes no connection" in fault
        assert asyncio.run(connection_fault(Brokers([kafka.address]).client_settings())) is None
