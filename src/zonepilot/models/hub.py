"""What loading from Hugging Face or a folder has in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a failed load into one line. Download bars stay; the bar for reading weights from disk goes."""
    from transformers.utils import logging

    previous = logging.set_tqdm_hook(lambda make, args, options: make(*args, **{**options, "disable": True}))
    try:
        yield
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model {name!r}. Check its name, and that huggingface.co can be reached. "
            f"({one_line(error, 200)})"
        ) from None
    finally:
        logging.set_tqdm_hook(previous)
