"""Finding out quickly that the hub cannot be reached. Its own client tries for over twenty seconds."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar

# Seconds for a connection to open. An answer may take longer.
_patience = ContextVar("patience", default=2.0)


@contextmanager
def patiently() -> Iterator[None]:
    """For a user who has asked for a download, perhaps on a slow network."""
    before = _patience.set(30)
    try:
        yield
    finally:
        _patience.reset(before)


def check_connection(url: str) -> None:
    """Raise what a request for `url` raises, or `TimeoutError`. Any answer at all is a success."""
    from huggingface_hub import constants, get_session

    patience = _patience.get()
    opened = threading.Event()
    answer: Future[object] = Future()

    def notice(event: str, details: object) -> None:
        if event.endswith(".complete"):
            opened.set()

    def request() -> None:
        timeout = max(constants.HF_HUB_ETAG_TIMEOUT, patience)
        try:
            options = {"timeout": timeout, "follow_redirects": False, "extensions": {"trace": notice}}
            answer.set_result(get_session().head(url, **options))  # type: ignore[arg-type]
        except Exception as error:
            answer.set_exception(error)
        opened.set()

    # In a thread, because looking up a name has no timeout, and each of its addresses gets a whole one.
    threading.Thread(target=request, daemon=True).start()
    if not opened.wait(patience):
        raise TimeoutError(f"no connection within {patience:g} s")
    answer.result()
