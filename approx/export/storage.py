"""The network's own file format: a NumPy .npz archive of plain arrays, with a version and no pickle."""

import io
import zipfile
import zlib
from typing import BinaryIO

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from scipy import sparse

from _qdepth_base.files import StrPath
from approx.networks.feedforward import MAX_LAYERS, FeedForward
from approx.networks.layer import MAX_SIZE, Layer

FORMAT = "qdepth-relu-network"
VERSION = 1
# The kinds of dtype that each array may have.
KINDS = {"sizes": "iu", "row_lengths": "iu", "columns": "iu", "weights": "f", "biases": "f"}
MAX_ARRAY_BYTES = 16 * MAX_SIZE + 4096
READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    MemoryError,
    OSError,
)


def npz_bytes(net: FeedForward) -> bytes:
    """The contents of the file: the layers, one after another, as the rows of one CSR table."""
    weights, file = [layer.weight for layer in net.layers], io.BytesIO()
    np.savez_compressed(
        file,
        format=FORMAT,
        version=VERSION,
        sizes=np.array([net.n_inputs, *net.widths, net.n_outputs]),
        row_lengths=np.concatenate([np.diff(weight.indptr) for weight in weights]),
        columns=np.concatenate([weight.indices for weight in weights]),
        weights=np.concatenate([weight.data for weight in weights]),
        biases=np.concatenate([layer.bias for layer in net.layers]),
    )
    return file.getvalue()


def read(file: BinaryIO, path: StrPath) -> FeedForward:
    """The network in an open file, which messages call `path`."""
    if file.read(2) != b"PK":
        raise ValueError(f"{path} is not an .npz archive, and its name does not end in .onnx.")
    file.seek(0)
    try:
        with NpzFile(file, allow_pickle=False) as archive:
            version = _version(archive)
            if version == VERSION:
                return _network({name: _array(archive, name) for name in KINDS})
    except READ_ERRORS as error:
        raise ValueError(f"{path} is damaged or cut short ({error}). Save the network again.") from error
    if version is None:
        raise ValueError(f"{path} is an archive, but not of a network written by net.save('name.npz').")
    raise ValueError(
        f"{path} has format version {version}, and this qdepth reads version {VERSION}. Upgrade qdepth."
    )


def _version(archive: NpzFile) -> int | None:
    """The format version, or None for an archive of something else."""
    if "format" not in archive:
        return None
    assert archive.zip is not None
    for member in archive.zip.infolist():
        if member.file_size > MAX_ARRAY_BYTES:
            raise ValueError(f"{member.filename} is larger than a network of {MAX_SIZE:,} weights needs")
    if str(archive["format"]) != FORMAT:
        return None
    return int(str(archive["version"]))


def _array(archive: NpzFile, name: str) -> NDArray:
    array = np.asarray(archive[name])
    if array.ndim != 1 or array.dtype.kind not in KINDS[name]:
        raise ValueError(f"{name} has type {array.dtype} and shape {array.shape}")
    return array if KINDS[name] == "f" else array.astype(np.int64)


def _network(arrays: dict[str, NDArray]) -> FeedForward:
    sizes, row_lengths, columns, weights, biases = (arrays[name] for name in KINDS)
    counts = np.concatenate([sizes, row_lengths])
    if not (
        2 <= len(sizes) <= MAX_LAYERS + 1
        and np.all((counts >= 0) & (counts <= MAX_SIZE))
        and sizes[1:].sum() == len(row_lengths) == len(biases)
        and row_lengths.sum() == len(columns) == len(weights)
    ):
        raise ValueError("its arrays disagree in length")
    starts = np.concatenate([[0], np.cumsum(row_lengths)])
    layers: list[Layer] = []
    row = 0
    for n_inputs, n_outputs in zip(sizes[:-1].tolist(), sizes[1:].tolist(), strict=True):
        pointers = starts[row : row + n_outputs + 1]
        entries = slice(pointers[0], pointers[-1])
        if np.any((columns[entries] < 0) | (columns[entries] >= n_inputs)):
            raise ValueError(f"a weight of layer {len(layers) + 1} reads a unit that does not exist")
        weight = sparse.csr_array(
            (weights[entries], columns[entries], pointers - pointers[0]), shape=(n_outputs, n_inputs)
        )
        layers.append(Layer(weight, biases[row : row + n_outputs]))
        row += n_outputs
    return FeedForward(layers)
