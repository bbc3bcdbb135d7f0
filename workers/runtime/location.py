"""Where a library is. It imports nothing heavy, so that a command can hold one without loading the server."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Location:
    """A library's data folder, and the Redis and Kafka that it uses, if any."""

    data: Path
    namespace: str = "eyeful"
    redis: str | None = field(default=None, repr=False)
    disposable: bool = False
    kafka: str | None = None
    kafka_tls: bool = False
    kafka_ca: Path | None = None
    kafka_certificate: Path | None = None
    kafka_user: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_mechanism: str = "PLAIN"
    kafka_token_url: str | None = None
    kafka_scope: str | None = None
