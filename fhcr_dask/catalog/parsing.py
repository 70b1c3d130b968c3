"""Choosing what reads a snapshot."""

import codecs

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError
from fhcr_dask.sources.parsers import Bulletin
from fhcr_dask.tables.files import Named


def parse(catalog: Catalog, name: str, content: bytes) -> Named | Bulletin:
    """As the first parser that recognises it reads it, a plug-in's before ours; or else as a table."""
    text = content.removeprefix(codecs.BOM_UTF8)
    for entry in reversed(catalog.entries("parsers")):
        try:
            parser = entry.load()()
            if parser.recognises(text):
                found = parser.parse(text)
                return found if isinstance(found, Bulletin) else Bulletin(found)
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, InputError) else f"{entry.name} failed on it: {error!r}"
            raise InputError(f"{name}: {cause}") from error
    if text.lstrip().startswith((b"{", b"[")):
        raise InputError(f"{name} is JSON that no feed parser recognises. A plug-in can add one.")
    return Named(name, content)
