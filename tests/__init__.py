"""A regular package, so that a stray `tests` package in an installed wheel cannot shadow it."""
