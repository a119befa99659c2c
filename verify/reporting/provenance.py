"""How a study was run, and the command that runs it again."""

import os
import platform
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from bounds.statements.files import loaded_files
from verify.running.study import Run, Study

LIBRARIES = ("qdepth", "numpy", "scipy", "sympy", "numba", "torch", "pandas", "matplotlib")


@dataclass(frozen=True)
class Provenance:
    """What is needed to repeat one study.

    Attributes:
        command: None for a study that was typed into a notebook or at a prompt.
        folder: Where to run the command. In a saved report it is relative to the page.
        seed: The run's seed, from which the trials' `seeds` are drawn.
    """

    command: str | None
    folder: str
    scale: str
    seed: int
    seeds: Sequence[int]
    versions: Mapping[str, str]

    @property
    def place(self) -> str:
        """A `folder` that is relative to the page, in words. Empty if only its path can say where it is."""
        return {".": "this report's folder", "..": "the folder that holds this report's folder"}.get(
            self.folder, ""
        )


def provenance(study: Study, run: Run) -> Provenance:
    """That of a study which is about to run, and so has no trial seeds yet."""
    return Provenance(_command(study, run), str(Path.cwd()), run.scale, int(run.seed), (), _versions())


def _versions() -> dict[str, str]:
    """Of Python and of the libraries that can change a number."""
    return {"Python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


def is_built_in(study: Study) -> bool:
    """Whether `qdepth verify` knows this very study by its name."""
    return any(module.__name__.startswith("qdepth.studies.") for module in _modules_with(study))


def _command(study: Study, run: Run) -> str | None:
    # `qdepth verify` runs a file as a script, which a module inside a package may not allow.
    files = [vars(module).get("__file__") for module in _modules_with(study) if not module.__package__]
    file = next((name for name in [study.file, *files] if name and Path(name).is_file()), None)
    if is_built_in(study) or file:
        device = [] if run.device == "cpu" else ["--device", run.device]
        options = ["--scale", run.scale, "--seed", str(run.seed), *device]
        options += [word for path in loaded_files() for word in ("--statements", _argument(str(path)))]
        return shlex.join(["qdepth", "verify", _argument(file) if file else study.name, *options])
    main = sys.modules["__main__"]
    script = vars(main).get("__file__")
    if script and script.endswith(".py") and Path(script).is_file():
        start = ["-m", main.__spec__.name] if main.__spec__ else [_argument(script)]
        return shlex.join(["python", *start, *sys.argv[1:]])
    return None


def _modules_with(study: Study) -> list[ModuleType]:
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [module for module in modules if vars(module).get("STUDY") is study]


def _argument(file: str) -> str:
    """Relative, so that a report that is passed on does not show its author's home folder."""
    path = os.path.relpath(file)
    return f"./{path}" if path.startswith("-") else path
