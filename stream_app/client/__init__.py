"""The Python client. Importing it loads no model code.

Each call is written once, in `calls`, and the two clients differ only in how they send its requests.
"""

from stream_app.client.answers import Image, Page, Rating, Result, Score, Session, Status, Token
from stream_app.client.clients import AsyncClient, Client
from stream_app.core.errors import EyefulError, InvalidInputError, NotFoundError, RefusedError, UnavailableError

__all__ = [
    "AsyncClient",
    "Client",
    "EyefulError",
    "Image",
    "InvalidInputError",
    "NotFoundError",
    "Page",
    "Rating",
    "RefusedError",
    "Result",
    "Score",
    "Session",
    "Status",
    "Token",
    "UnavailableError",
]
