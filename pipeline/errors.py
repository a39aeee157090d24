"""The errors that users see. Each message gives the value, the cause and the fix."""


class CoherenceError(Exception):
    """The root of every error that this package raises on purpose."""


class InputError(CoherenceError):
    """A file or text cannot be used."""


class UsageError(CoherenceError):
    """The options are wrong, or do not fit together."""


class DatabaseError(CoherenceError):
    """Neo4j cannot be started or reached, or refused a statement."""


class DownloadError(CoherenceError):
    """A file that the run needs could not be fetched."""
