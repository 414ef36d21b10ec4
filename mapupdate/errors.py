"""The errors whose messages are written for users."""


class MapUpdateError(Exception):
    """Root of the errors that the command line and the app show without a traceback."""


class InputError(MapUpdateError, ValueError):
    """A file or setting cannot be used. The message names it, the cause and the remedy."""


class ServiceError(MapUpdateError, ConnectionError):
    """A download failed. The message names the service, the cause and the remedy."""
