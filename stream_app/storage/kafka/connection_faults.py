"""Why a Kafka cluster cannot be reached. The client gives one error for every cause, so this connects again to see."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from stream_app.storage.kafka.oauth import TokenError

TIMEOUT = 5
CHECK_EVERY = 2
NAME_MISMATCHES = 62, 64  # OpenSSL's codes for a certificate of another host name, and of another IP address

Address = tuple[str, int]

logger = logging.getLogger(__name__)


async def report_connection_faults(client_settings: dict[str, Any], is_failing: Callable[[], bool]) -> None:
    """Logs each new cause for as long as it runs, since a password may change and a certificate may expire."""
    reported = None
    while True:
        await asyncio.sleep(CHECK_EVERY)
        fault = await connection_fault(client_settings) if is_failing() else None
        if fault and fault != reported:
            logger.error("%s", fault)
        reported = fault


async def connection_fault(client_settings: dict[str, Any]) -> str | None:
    """The cause and the remedy, or `None` if a broker answers at the address that the cluster gives for it."""
    settings = {name: value for name, value in client_settings.items() if name.startswith(("security", "ssl", "sasl"))}
    given = [(host, port) for host, port, _ in collect_hosts(client_settings["bootstrap_servers"], randomize=False)]
    advertised, faults = await _ask_all(given, settings)
    if not advertised:
        return "Kafka: " + ". ".join(faults)
    reached, faults = await _ask_all(advertised, settings)
    if not reached:
        return f"Kafka answers at --kafka, but not where its advertised.listeners send clients: {faults[0]}"
    return None


async def _ask_all(addresses: list[Address], settings: dict[str, Any]) -> tuple[list[Address], list[str]]:
    """The addresses that these brokers advertise, and the faults of those that do not answer."""
    asking = [asyncio.wait_for(_ask(address, settings), TIMEOUT) for address in addresses]
    answers = await asyncio.gather(*asking, return_exceptions=True)
    advertised: set[Address] = set()
    failed: dict[str, list[str]] = {}
    for (host, port), answer in zip(addresses, answers, strict=True):
        if isinstance(answer, BaseException):
            failed.setdefault(_cause(answer, settings), []).append(f"{host}:{port}")
        else:
            advertised.update(answer)
    return sorted(advertised), [f"the broker at {' and at '.join(places)} {cause}" for cause, places in failed.items()]


class _LoginExpectedError(Exception):
    """A broker has told its versions, which it does before a login, and has hung up on the next request."""


async def _ask(address: Address, settings: dict[str, Any]) -> list[Address]:
    connection = await create_conn(*address, **settings)
    try:
        metadata = await connection.send(MetadataRequest([]))
    except errors.KafkaConnectionError:
        if settings["security_protocol"].startswith("SASL"):
            raise
        raise _LoginExpectedError from None
    finally:
        connection.close()
    return [(host, port) for _, host, port, *_ in metadata.brokers]


def _cause(error: BaseException, settings: dict[str, Any]) -> str:
    speaks_tls = settings["ssl_context"] is not None
    match error:
        case TokenError():
            return f"needs a token, and --kafka-token-url gives none ({error.args[0]}); check it, and the login"
        case errors.SaslAuthenticationFailed() if settings["sasl_oauth_token_provider"]:
            return "refuses the token; check --kafka-token-url and --kafka-scope"
        case errors.SaslAuthenticationFailed():
            user = settings["sasl_plain_username"]
            return f"refuses the password of the user {user!r}; check --kafka-user and --kafka-password"
        case errors.UnsupportedSaslMechanismError():
            return f"does not offer the mechanism {settings['sasl_mechanism']}; pass another --kafka-mechanism"
        case errors.IllegalSaslStateError():
            return "takes no login on this port; leave out --kafka-user and --kafka-password, or check --kafka"
        case _LoginExpectedError():
            return "expects a login; pass --kafka-user and --kafka-password"
        case ssl.SSLCertVerificationError() if error.verify_code in NAME_MISMATCHES:
            return "has a certificate for another host; use the name that is in the certificate"
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not trusted ({error.verify_message}); check it, and --kafka-ca"
        case socket.gaierror():
            return "has a name that cannot be resolved; check the address"
        case TimeoutError():
            return f"gives no answer in {TIMEOUT} seconds; check the address, and any firewall on the way"
        case ssl.SSLError() | ConnectionResetError() if speaks_tls:
            return "breaks off the TLS handshake; check that this port speaks TLS, and --kafka-certificate"
        case OSError():
            return "takes no connection; check the address, and that the broker is running"
        # In TLS 1.3, a client learns only after the handshake that its certificate is refused.
        case errors.KafkaConnectionError() if speaks_tls:
            return "hangs up after the TLS handshake; pass a --kafka-certificate that it trusts"
        case errors.KafkaConnectionError():
            return "hangs up, as it does if it expects TLS; pass --kafka-tls or --kafka-ca, or check --kafka"
        case _:
            return f"fails with {error!r}; check --kafka"
