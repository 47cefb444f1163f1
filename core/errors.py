"""The error that users are shown as a message, without a traceback."""


class LightboxError(Exception):
    """A fault that the user can mend. The message names its cause."""
