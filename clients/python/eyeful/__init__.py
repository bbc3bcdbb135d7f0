"""The Python client. Importing it loads no model code.

Each call is written once, in `calls`, and the two clients differ only in how they send its requests.
"""

from eyeful.answers import Image, Page, Rating, Result, Score, Session, Status, Token
from eyeful.clients import AsyncClient, Client
from eyeful.errors import EyefulError, InvalidInputError, NotFoundError, RefusedError, UnavailableError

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
