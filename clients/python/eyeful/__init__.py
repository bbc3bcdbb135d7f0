"""The Python client. Importing it loads no model code.

Each call is written once, in `calls`, and the two clients differ only in how they send its requests.
"""

from eyeful.answers import (
    ActiveUser,
    Code,
    CodeImage,
    Comparison,
    Duplicate,
    Image,
    Interaction,
    Leaning,
    Page,
    Portrait,
    Rate,
    Rater,
    Rating,
    Result,
    Score,
    Session,
    Spare,
    Status,
    Taught,
    Token,
    Why,
)
from eyeful.clients import AsyncClient, Client
from eyeful.errors import EyefulError, InvalidInputError, NotFoundError, RefusedError, UnavailableError

__all__ = [
    "ActiveUser",
    "AsyncClient",
    "Client",
    "Code",
    "CodeImage",
    "Comparison",
    "Duplicate",
    "EyefulError",
    "Image",
    "Interaction",
    "InvalidInputError",
    "Leaning",
    "NotFoundError",
    "Page",
    "Portrait",
    "Rate",
    "Rater",
    "Rating",
    "RefusedError",
    "Result",
    "Score",
    "Session",
    "Spare",
    "Status",
    "Taught",
    "Token",
    "UnavailableError",
    "Why",
]
