"""A trial, frozen with all the user's code and state that it can reach.

Every trial runs from a fresh copy of its snapshot, here or on a worker, and is stored under that
snapshot's fingerprint. While it runs, the user's modules can be imported from the snapshot alone.
So code that the key does not describe cannot run: asking for it raises `MissingModule`, and the
sweep takes a larger snapshot.
"""

import importlib
import io
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.running import compiled, environment, library_settings
from verify.running.by_value import ByValue, Reduction
from verify.running.fingerprint import fingerprint
from verify.running.inputs import named_files
from verify.running.local_code import Source, is_local, is_script, resolves_locally, sources

Trial = Callable[..., object]


class MissingModule(BaseException):
    """A trial imports a module that its snapshot lacks. No `except Exception` in a trial hides this."""


class _Pickler(ByValue, pickle.Pickler):
    def __init__(self, file: io.BytesIO, buffers: list[pickle.PickleBuffer], renew_locks: bool) -> None:
        ByValue.__init__(self, renew_locks=renew_locks)
        pickle.Pickler.__init__(self, file, pickle.HIGHEST_PROTOCOL, buffer_callback=buffers.append)
        self.texts: set[str] = set()
        self.compiled: list[object] = []

    def persistent_id(self, value: object) -> None:
        """pickle's hook for every object, here to note each text, which may name a file or a variable."""
        if type(value) is str:
            self.texts.add(value)

    def reducer_override(self, value: Any) -> Reduction:
        if compiled.is_users(value):
            self.compiled.append(value)
            return compiled.reduction(value)
        return super().reducer_override(value)


@dataclass(frozen=True)
class Snapshot:
    """A trial and its settings, with what they need.

    Attributes:
        pickles: The trial, its settings, the loaded modules and the random generators, one after another.
        arrays: The memory of the arrays in them, which is copied only when a trial starts.
        sources: The files of the local packages that the trial imports.
        local_names: The top-level names that mean the user's own code.
        submodules: Parts of libraries that the code reaches as attributes, as `scipy.stats`.
        library_state: The libraries' global settings that change numbers.
        variables: The environment variables that the code names.
        spelt_out: The names of variables that the code may hold, or None if it reads no variable.
        uses_h5py: Whether the code mentions that library.
        arguments: The command line, if the code reads it.
        paths: The files and folders that the trial may be given.
        is_whole: Whether everything could be copied.
        key: The fingerprint, if one was asked for.
    """

    pickles: bytes = field(repr=False)
    arrays: Sequence[NDArray[np.uint8]] = field(repr=False)
    sources: Mapping[str, Source] = field(repr=False)
    local_names: frozenset[str]
    submodules: Sequence[str]
    library_state: Mapping[str, object]
    variables: Mapping[str, str]
    spelt_out: frozenset[str] | None
    uses_h5py: bool
    arguments: Sequence[str] | None
    paths: Sequence[str]
    is_whole: bool
    key: str

    @contextmanager
    def restored(self) -> Iterator[tuple[Trial, dict[str, object]]]:
        """A fresh copy of the trial and its settings, with the snapshot's modules in place of any others."""
        with ExitStack() as stack:
            for name in self.submodules:
                importlib.import_module(name)
            stack.enter_context(library_settings.applied(self.library_state))
            stack.enter_context(environment.applied(self.variables, self.arguments))
            stack.enter_context(_only_modules_of(self))
            copies = [bytearray(array.data) for array in self.arrays]
            file = io.BytesIO(self.pickles)
            loader = pickle.Unpickler(file, buffers=copies)
            parts = []
            while file.tell() < len(self.pickles):
                parts.append(loader.load())
            trial, settings, *_, (modules, generators, declared) = parts
            for name, module in modules.items():
                module.__spec__ = _SnapshotFinder(self).spec(name)
            sys.modules.update(modules)
            compiled.compile_declared(declared)
            states = [pickle.dumps(generator) for generator in generators]
            yield trial, settings
            if states != [pickle.dumps(generator) for generator in generators]:
                raise ValueError(
                    "The trial draws from a random generator that was made outside it, so its numbers would "
                    "depend on the order of the trials. Make one inside, as np.random.default_rng(seed)."
                )


def take_snapshot(
    trial: Trial, settings: dict[str, object], names: frozenset[str], wanted: Iterable[str], *, keyed: bool
) -> Snapshot:
    """Freeze `trial` and `settings`, with the local packages that they import and those in `wanted`."""
    file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    # Whether a lock is held is state too, which a key cannot describe.
    pickler = _Pickler(file, buffers, renew_locks=not keyed)
    roots, loaded = set[str](), dict[str, ModuleType]()
    pickler.dump(trial)
    generators = list(pickler.generators)  # A generator that is a setting is meant to be copied.
    pickler.dump(settings)

    n_known = len(pickler.generators)

    # A module that is taken may import others in its functions, so this goes on until nothing is new.
    while new := {root for root in {*wanted, *pickler.imported} - roots if root and resolves_locally(root)}:
        roots |= new
        loaded = {name: sys.modules[name] for name in sorted(sys.modules) if name.partition(".")[0] in roots}
        pickler.dump(loaded)
    generators += pickler.generators[n_known:]
    pickler.dump((pickler.modules | loaded, generators, compiled.declared(pickler.compiled)))
    files = {name: source for root in sorted(roots) for name, source in sources(root).items()}

    library_state = library_settings.current()
    texts = {name: source.text for name, source in files.items()}
    unloaded = b" ".join(text for name, text in texts.items() if name not in loaded)
    words = pickler.texts | {word.decode() for word in re.findall(rb"\w+", unloaded)}
    variables, arguments = environment.named(words), environment.arguments(words)
    described = [trial, settings, loaded, texts, library_state, variables, arguments]
    return Snapshot(
        pickles=file.getvalue(),
        arrays=[np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers],
        sources=files,
        local_names=names | roots,
        submodules=_submodules(pickler.libraries, pickler.mentioned),
        library_state=library_state,
        variables=variables,
        spelt_out=environment.spelt_out(words),
        uses_h5py=any(word.partition(".")[0] == "h5py" for word in words),
        arguments=arguments,
        paths=sorted({*map(str, pickler.paths), *named_files(pickler.texts)}),
        is_whole=pickler.is_whole,
        key=fingerprint(described) if keyed else "",
    )


def _submodules(libraries: set[str], mentioned: set[str]) -> list[str]:
    found, level = [], sorted(libraries)
    while level:
        level = sorted({f"{name}.{part}" for name in level for part in mentioned} & sys.modules.keys())
        found += level
    return found


@contextmanager
def _only_modules_of(snapshot: Snapshot) -> Iterator[None]:
    """Hide this process's own copies of the user's modules, and forget those that the trial imports."""
    hidden = {name: sys.modules.pop(name) for name in _loaded_under(snapshot.local_names)}
    main, known = sys.modules["__main__"], sys.modules.copy()
    finder = _SnapshotFinder(snapshot)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        new = sys.modules.keys() - known.keys() if len(sys.modules) != len(known) else ()
        for name in [n for n in new if n.partition(".")[0] in snapshot.local_names or is_local(n)]:
            del sys.modules[name]
        for name in filter(is_script, new):
            del sys.modules[name]
        sys.modules.update(hidden, __main__=main)


def _loaded_under(roots: frozenset[str]) -> list[str]:
    prefixes = tuple(f"{root}." for root in roots if hasattr(sys.modules.get(root), "__path__"))
    inner = [name for name in list(sys.modules) if name.startswith(prefixes)] if prefixes else []
    return [*(root for root in roots if root in sys.modules), *inner]


class _SnapshotFinder(MetaPathFinder, Loader):
    """Imports the user's modules from a snapshot's sources."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        root = name.partition(".")[0]
        if root in self._snapshot.local_names and root not in self._snapshot.sources:
            raise MissingModule(root)
        return self.spec(name) if name in self._snapshot.sources else None

    def spec(self, name: str) -> ModuleSpec | None:
        if name not in self._snapshot.sources:
            return None if is_script(name) else ModuleSpec(name, self)
        source = self._snapshot.sources[name]
        spec = ModuleSpec(name, self, origin=source.path)
        spec.has_location = True
        spec.submodule_search_locations = [str(Path(source.path).parent)] if source.is_package else None
        return spec

    def exec_module(self, module: ModuleType) -> None:
        exec(_compile(self._snapshot.sources[module.__name__]), vars(module))


@lru_cache(maxsize=1024)
def _compile(source: Source) -> CodeType:
    return compile(source.text, source.path, "exec", dont_inherit=True)
