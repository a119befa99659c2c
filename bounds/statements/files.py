"""Statements from a user's file: TOML, which is data, or Python, which is run."""

import runpy
import sys
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from bounds.bound import Source
from bounds.language.latex_input import lost_backslash
from bounds.statements.catalogue import register, registered, unregister
from bounds.statements.statement import Form, Statement

VERSION = 1
_FILE_OF: dict[str, Path] = {}

# The keys of each table, with what each may hold.
_TEXT, _TEXTS, _FORMULA, _MEANINGS = "text", "a list of texts", "a formula", "a table of texts"
_TABLE, _FORM, _SWITCH, _WHOLE = "a table", "a formula or a table", "true or false", "a whole number"
_FILE_KEYS = {"version": _WHOLE, "source": _TABLE, "notation": _MEANINGS, "statement": _TABLE}
_SOURCE_KEYS = dict.fromkeys(("short", "title", "authors", "reference", "sample_size", "caveat"), _TEXT)
_FORM_KEYS = {
    **dict.fromkeys(("right", "summand"), _FORMULA),
    **dict.fromkeys(("left", "note"), _TEXT),
    **dict.fromkeys(("conditions", "hypotheses"), _TEXTS),
}
_STATEMENT_KEYS = {
    **dict.fromkeys(("title", "quantity", "left", "label", "detail", "relation"), _TEXT),
    **dict.fromkeys(("printed", "corrected", "derived"), _FORM),
    **dict.fromkeys(("kind", "finding", "difference", "caused_by", "stages"), _TEXT),
    **dict.fromkeys(("conditions", "hypotheses", "constants", "per_stage", "other_symbols"), _TEXTS),
    "notation": _MEANINGS,
    **dict.fromkeys(("empirical", "big_o", "seen_in_text"), _SWITCH),
}
_TYPES: dict[str, tuple[type, ...]] = {
    _TEXT: (str,),
    _TEXTS: (str, list),
    _FORMULA: (str, int, float),
    _MEANINGS: (dict,),
    _TABLE: (dict,),
    _FORM: (str, int, float, dict),
    _SWITCH: (bool,),
    _WHOLE: (int,),
}


def load(path: str | PathLike[str]) -> list[str]:
    r"""Register the statements of a file. If it is refused, it adds no name.

    Args:
        path: A `.toml` file, or a `.py` file that calls `bounds.register`. The second is run, as a script is.

    Returns:
        The names that are new to the catalogue.

    Examples:
        >>> text = '[source]\nshort = "Notes"\n[statement.mine]\nleft = "R"\nprinted = "1/n"'
        >>> _ = Path("notes.toml").write_text(text)
        >>> load("notes.toml")
        ['mine']
        >>> unregister("mine")
    """
    file, before = Path(path), registered()
    if file.suffix.lower() not in (".toml", ".py"):
        raise ValueError(f"Statements come from a .toml or a .py file; got {file}.")
    try:
        if file.suffix.lower() == ".py":
            # Last on the path, so that it finds its neighbours but none of them hides a library.
            sys.path.append(str(file.resolve(strict=True).parent))
            runpy.run_path(str(file), run_name="__statements__")
        else:
            _load_toml(file)
    except BaseException:
        for name in set(registered()) - set(before):
            unregister(name)
        raise
    added = [name for name in registered() if name not in before]
    _FILE_OF.update(dict.fromkeys(added, file.absolute()))
    return added


def loaded_files() -> list[Path]:
    """The files that the user's statements in the catalogue came from."""
    return list(dict.fromkeys(_FILE_OF[name] for name in registered() if name in _FILE_OF))


def _load_toml(file: Path) -> None:
    place = str(file)
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if (version := document.get("version", VERSION)) != VERSION:
            raise ValueError(f"It is of version {version!r}, and this qdepth reads version {VERSION}.")
        _check(document, _FILE_KEYS, needed=("source", "statement"))
        place = f"{file}, [source]"
        _check(document["source"], _SOURCE_KEYS, needed=("short",))
        source = Source(**document["source"], notation=document.get("notation", {}))
        for name, table in document["statement"].items():
            place = f"{file}, [statement.{name}]"
            register(name, _statement(table, source))
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{file} is not TOML: {error}. Put LaTeX in single quotes.") from None
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def _statement(table: dict[str, Any], source: Source) -> Statement:
    _check(table, _STATEMENT_KEYS, needed=("left",))
    fields = dict(table)
    for key, value in table.items():
        if _STATEMENT_KEYS[key] == _FORM and isinstance(value, dict):
            _check(value, _FORM_KEYS, needed=() if "summand" in value else ("right",))
            fields[key] = Form(**value)
    return Statement(source=source, **fields)


def _check(table: object, keys: Mapping[str, str], needed: tuple[str, ...]) -> None:
    """A misspelt key would silently drop a hypothesis, so none is passed over."""
    if not isinstance(table, dict):
        raise ValueError("Each statement is a table of its own, headed [statement.NAME].")
    for key, value in table.items():
        if key not in keys:
            raise ValueError(f"There is no key {key!r}; choose from {', '.join(keys)}.")
        texts = _texts(value) if keys[key] in (_TEXT, _TEXTS, _MEANINGS) else []
        if not isinstance(value, _TYPES[keys[key]]) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"{key} must be {keys[key]}; got {value!r}.")
        if any(lost_backslash(str(text)) is not None for text in texts):
            raise ValueError(f"In {key}, a backslash was read as an escape. Put LaTeX in single quotes.")
    if missing := [key for key in needed if key not in table]:
        raise ValueError(f"{missing[0]} is missing.")


def _texts(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]
