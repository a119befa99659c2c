"""Writing results so that a file is either whole or as it was."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path

from boltons.fileutils import atomic_save

StrPath = str | PathLike[str]


def file_format(path: StrPath, known: Collection[str], what: str) -> str:
    """The ending of `path`, without its dot, if it is one of `known`."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in known:
        endings = ", ".join(f".{name}" for name in known)
        raise ValueError(f"Cannot tell the format of {str(path)!r}: {what} is saved as one of {endings}.")
    return ending


def write_whole(path: StrPath, content: bytes) -> None:
    """Write a file through a temporary one beside it, making its folder if need be."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        with atomic_save(str(path), overwrite_part=True) as file:
            file.write(content)
    except OSError as error:
        # The user never named the temporary file.
        raise OSError(error.errno, error.strerror, str(path)) from None


def refuse_overwriting(inputs: Iterable[Path], output: Path | None) -> None:
    """Refuse an output that would replace one of the files that it is made from."""
    if output is not None and output.exists() and any(p.exists() and output.samefile(p) for p in inputs):
        raise ValueError(f"Writing {output} would overwrite an input; choose another name.")
