"""The tokens for SASL/OAUTHBEARER: from an identity provider by client credentials, or from a file."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

TIMEOUT = 10


class TokenError(KafkaConnectionError):  # type: ignore[misc]
    """No token could be had. It is tried again, as any connection is."""


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """It gets a fresh token for each connection, so none is ever stale. A `file:` URL names a file that holds one."""

    def __init__(self, url: str, client: str | None, secret: str | None, scope: str | None) -> None:
        self._url = url
        self._login = client or "", secret or ""
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})

    async def token(self) -> str:
        try:
            if (parts := urlsplit(self._url)).scheme == "file":
                return Path(url2pathname(parts.path)).read_text("utf-8").strip()
            async with httpx.AsyncClient(timeout=TIMEOUT) as http:
                answer = await http.post(self._url, data=self._form, auth=self._login)
            if not answer.is_success:
                raise TokenError(f"it answers {answer.status_code}")
            return str(answer.json()["access_token"])
        except (OSError, httpx.HTTPError, ValueError, KeyError) as error:
            raise TokenError(type(error).__name__) from None
