"""Stores nested plain values and tensors in a file that holds no code.

The file is an uncompressed ZIP archive, whose checksums reveal damage. Its
``contents.json`` describes the values, and each tensor's bytes are a member.
"""

import json
import os
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .atomic import written_whole

PathLike = str | os.PathLike

_CONTENTS = 'contents.json'
_DTYPES = {
    str(v): v for v in vars(torch).values() if isinstance(v, torch.dtype)
}
_SEQUENCES = {'list': list, 'tuple': tuple}


def _encode(value: Any, tensors: list[Tensor]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if type(value) in _SEQUENCES.values():
        return {type(value).__name__: [_encode(v, tensors) for v in value]}
    if isinstance(value, dict):
        return {'dict': [_encode(pair, tensors) for pair in value.items()]}
    if isinstance(value, Tensor) and value.layout == torch.strided:
        tensors.append(value)
        return {'tensor': [len(tensors) - 1, str(value.dtype), [*value.shape]]}
    if isinstance(value, Tensor):
        return {'sparse': _encode(sparse_parts(value), tensors)}
    raise TypeError(
        f'Cannot save a {type(value).__name__}: a file holds only '
        f'tensors, numbers, strings, and lists and dicts of them'
    )


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, parts),) = value.items()
    if kind == 'sparse':
        arguments = _decode(parts, archive)
        return torch.sparse_coo_tensor(*arguments, check_invariants=True)
    if kind == 'tensor':
        member, dtype, shape = parts
        raw = np.frombuffer(archive.read(str(member)), np.uint8)
        out = torch.empty(len(raw), dtype=torch.uint8)
        out.numpy()[:] = raw
        return out.view(_DTYPES[dtype]).view(shape)
    return {**_SEQUENCES, 'dict': dict}[kind](
        _decode(v, archive) for v in parts
    )


def sparse_parts(tensor: Tensor) -> list[Any]:
    entries = tensor.detach().to_sparse_coo().coalesce()
    return [entries.indices(), entries.values(), [*entries.shape]]


def raw_bytes(tensor: Tensor) -> memoryview:
    flat = tensor.detach().cpu().reshape(-1)
    if flat.stride(0) != 1:  # A single element counts as contiguous anyway.
        flat = flat.clone(memory_format=torch.contiguous_format)
    return flat.view(torch.uint8).numpy().data


def is_storable(value: Any) -> bool:
    try:
        _encode(value, [])
    except TypeError:
        return False
    return True


def write_archive(path: PathLike, kind: str, version: int, value: Any) -> None:
    """Replaces ``path`` atomically."""
    tensors: list[Tensor] = []
    header = {'kind': kind, 'version': version}
    contents = json.dumps({**header, 'value': _encode(value, tensors)})
    tag = f'.{uuid.uuid4().hex[:8]}'
    with written_whole(Path(path).expanduser(), tag) as partial:
        with zipfile.ZipFile(partial, 'w') as archive:
            archive.writestr(_CONTENTS, contents)
            for member, tensor in enumerate(tensors):
                archive.writestr(str(member), raw_bytes(tensor))


def read_archive(path: PathLike, kind: str, version: int) -> Any:
    """Reads a file of this ``kind``, of ``version`` or an older one."""
    with open(Path(path).expanduser(), 'rb') as file:
        try:
            archive = zipfile.ZipFile(file)
            # We never compress, so no member can be larger than the file.
            if any(member.compress_type for member in archive.infolist()):
                raise ValueError('it is compressed')
            contents = json.loads(archive.read(_CONTENTS))
            if contents['kind'] != kind:
                raise ValueError(f'it is a {contents["kind"]}')
            if contents['version'] <= version:
                return _decode(contents['value'], archive)
        except MemoryError:
            raise
        except Exception as error:  # Damage can take any form.
            raise ValueError(
                f"'{path}' is damaged, or is not a saved {kind}: {error}"
            ) from error
    raise ValueError(
        f"'{path}' has format version {contents['version']}, and this release "
        f'reads up to {version}. Upgrade torch_geometric_rec'
    )
