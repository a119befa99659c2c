"""Checkpoints: nested dicts in one .npz archive. Arrays are members, and the rest is a line of JSON.

The archive holds no pickle. Its member `header` is the JSON, with `format` "qdepth-dqn", `version` 1, the
`run`'s task, settings and seeds, the `curve`, the `best` weights and, until the end, the `learner`. In it,
`{"@": NAME}` stands for the archive's array of that name. A seed's weights are its layers one after another,
each with a row for each unit and the bias last, and then zeros as padding.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from _qdepth_base.files import StrPath, writing_whole

FORMAT = "qdepth-dqn"
VERSION = 1


def save(path: StrPath, content: Mapping[str, object]) -> None:
    """Replace the file, whole or not at all."""
    arrays: dict[str, Any] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array{len(arrays)}"] = value
        return {"@": name}

    header = json.dumps({"format": FORMAT, "version": VERSION, **content}, default=set_aside)
    with writing_whole(path) as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def load(path: StrPath) -> dict[str, Any]:
    """What `save` wrote. Nothing in the file is ever run."""
    try:
        with Path(path).open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            content = json.loads(
                archive["header"].tobytes(),
                object_hook=lambda item: archive[item["@"]] if "@" in item else item,
            )
        kind, version = content["format"], content["version"]
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is not a DQN checkpoint, or is damaged or cut short ({error}). Move it away."
        ) from None
    if (kind, version) != (FORMAT, VERSION):
        raise ValueError(f"{path} is {kind} version {version}; this qdepth reads {FORMAT} version {VERSION}.")
    return content
