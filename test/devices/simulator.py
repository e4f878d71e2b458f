"""A device that computes on the CPU, but has the restrictions of a GPU.

Importing this registers a backend, which a process cannot undo. It has no
autocast, inference mode, `torch.save` or sparse inputs.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import (
    _setup_privateuseone_for_python_backend,
)

_setup_privateuseone_for_python_backend('sim')
torch.sim.get_amp_supported_dtype = lambda: [torch.bfloat16]
# The engine's thread for a Python backend can abort the interpreter's exit.
torch.autograd.set_multithreading_enabled(False)

DEVICE = torch.device('sim', 0)
aten = torch.ops.aten
INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
COPYING = (aten.copy_, aten._to_copy)


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        strides = inner.stride() if inner.layout == torch.strided else None
        out = torch.Tensor._make_wrapper_subclass(
            cls, inner.shape, strides, dtype=inner.dtype, device=DEVICE
        )
        out.inner = inner
        return out

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return compute(op, args, kwargs or {})

    def __setattr__(self, name, value):
        super().__setattr__(name, value)
        if name == 'data':  # That is how a module converts its parameters.
            self.inner = value.inner

    def numpy(self, force=False):
        if not force:
            raise TypeError("can't convert a sim:0 tensor to numpy")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.cpu().tolist()

    def __repr__(self):
        return f'Remote({self.inner})'


def is_remote(value):
    if isinstance(value, torch.device):
        return value.type == DEVICE.type
    return isinstance(value, Remote)


def local(value):
    if not is_remote(value):
        return value
    return value.inner if isinstance(value, Remote) else torch.device('cpu')


def check_devices(op, args, kwargs):
    if op.overloadpacket in COPYING:
        return
    if op.overloadpacket in INDEXING and is_remote(args[0]):
        args = (args[0], *args[2:])
    for value in tree_leaves((args, kwargs)):
        is_local = isinstance(value, torch.Tensor) and not is_remote(value)
        is_written = op._schema.is_mutable and value is args[0]
        if is_local and (value.dim() > 0 or is_written):
            raise RuntimeError(f'{op} got tensors on both sim:0 and cpu')
        if isinstance(value, torch.Generator):
            raise RuntimeError(f'{op} got a generator on cpu')


def compute(op, args, kwargs):
    leaves = tree_leaves((args, kwargs))
    if not any(map(is_remote, leaves)):
        return op(*args, **kwargs)
    check_devices(op, args, kwargs)
    target = kwargs.get('device')
    out = op(*tree_map(local, args), **tree_map(local, kwargs))
    if target is not None and not is_remote(target):
        return out
    given = {id(local(v)): v for v in leaves if isinstance(v, torch.Tensor)}

    def wrap(value):
        if not isinstance(value, torch.Tensor):
            return value
        if op._schema.is_mutable and id(value) in given:
            written = given[id(value)]
            if written.shape != value.shape:  # As after `squeeze_`.
                with torch._C._DisableTorchDispatch():
                    written.as_strided_(value.shape, value.stride(), 0)
            return written
        return Remote(value)

    return tree_map(wrap, out)


class Simulation(TorchDispatchMode):
    """Catches the operators that are given the device, but no tensor on it."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return compute(op, args, kwargs or {})


def empty_strided(size, stride, dtype=None, **_):
    return Remote(torch.empty_strided(size, stride, dtype=dtype))


def copy_from(source, target, non_blocking=False):
    local(target).copy_(local(source))
    return target


def sparse_csr_tensor(*args, build=torch.sparse_csr_tensor, **kwargs):
    if not any(map(is_remote, args)):
        return build(*args, **kwargs)
    assert all(map(is_remote, args[:3]))
    return Remote(build(*map(local, args), **kwargs))


# These constructors bypass Python's dispatch.
library = torch.library.Library('aten', 'IMPL')
library.impl('empty_strided', empty_strided, 'PrivateUse1')
library.impl('_copy_from', copy_from, 'PrivateUse1')
torch.sparse_csr_tensor = sparse_csr_tensor
