"""Optional dependencies, and the command that installs them."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, which comes with the extra of qdepth named `extra`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name or module}, which is not installed. Run: pip install 'qdepth[{extra}]'"
        ) from error
