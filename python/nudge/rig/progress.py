"""A bar with a time estimate, for work that takes over two seconds."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the ticks done and their total."""
    with tqdm(unit=" ticks", delay=2, leave=False) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield progress
