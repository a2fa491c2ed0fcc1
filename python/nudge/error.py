"""The one exception that nudge raises."""


class Error(Exception):
    """Its message names the cause and the mend.

    `code` is gRPC's name for the kind of failure. UNAVAILABLE and DEADLINE_EXCEEDED are worth
    trying again.
    """

    def __init__(self, message: str, code: str = "INVALID_ARGUMENT") -> None:
        super().__init__(message)
        self.code = code
