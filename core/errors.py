"""The errors that users are shown as a message, without a traceback."""


class LightboxError(Exception):
    """A fault that the user can mend. The message names its cause."""


class Forbidden(LightboxError):
    """The caller's role does not allow it."""


class NotFound(LightboxError):
    """What the caller named does not exist, or no longer does."""


class TooOften(LightboxError):
    """A rate limit has been reached."""
