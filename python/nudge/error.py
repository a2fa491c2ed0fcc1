"""The one exception that nudge raises."""


class Error(Exception):
    """The message says what went wrong and, where possible, how to fix it.

    `code` is the name of a gRPC status code, such as "NOT_FOUND". A call that failed with
    "UNAVAILABLE" or "DEADLINE_EXCEEDED" is worth trying again.
    """

    def __init__(self, message: str, code: str = "INVALID_ARGUMENT") -> None:
        super().__init__(message)
        self.code = code
