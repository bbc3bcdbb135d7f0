"""The client's errors. Each message names the thing, the cause and the remedy."""


class EyefulError(Exception):
    """A failure that the caller can act on."""


class InvalidInputError(EyefulError):
    """The service cannot accept what was sent. Nothing has changed."""


class RefusedError(EyefulError):
    """The key is missing, wrong, or does not allow the call."""


class NotFoundError(EyefulError):
    """The call names an image or a session that does not exist."""


class UnavailableError(EyefulError):
    """The service or one of its backends is away or busy. The same call can succeed later."""
