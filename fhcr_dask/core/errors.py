"""The two ways to fail: bad input (exit status 2) and work that broke (exit status 1)."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The user must change something. The message names the place, the cause and the cure."""


class WorkError(RuntimeError):
    """The input was sound, but the work could not be finished."""


@contextmanager
def placed(place: object) -> Iterator[None]:
    """Put the place before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def suggest(word: str, choices: Iterable[str]) -> str:
    """` Did you mean "..."?` for the nearest choice, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.5)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
