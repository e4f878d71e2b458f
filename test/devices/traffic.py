"""Records what makes the host wait for a device, and what crosses over."""

import collections

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

# On CUDA these read a value, or the size of their result, back to the host.
READING = {
    '_local_scalar_dense',
    '_unique2',
    'bincount',
    'equal',
    'masked_select',
    'nonzero',
    'repeat_interleave',
    'unique_consecutive',
}


def tensors(*values):
    return [v for v in tree_leaves(values) if isinstance(v, torch.Tensor)]


class Traffic(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.waits = collections.Counter()
        self.transfers = []  # The number of elements in each.
        self.sorts = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        out = op(*args, **kwargs)
        name, given = op.overloadpacket.__name__, tensors(args)
        on_host = {tensor.is_cpu for tensor in tensors(given, out)}
        if on_host == {True, False}:
            if name in ('_to_copy', 'copy_'):
                self.transfers.append(out.numel())
                self.waits['download' if out.is_cpu else 'upload'] += 1
            elif name.startswith('index'):
                self.transfers += [t.numel() for t in given if t.is_cpu]
                self.waits['upload'] += 1
        elif on_host == {False}:
            if name == 'sort':
                self.sorts.append(given[0].numel())
            masks = name == 'index' and given[-1].dtype == torch.bool
            if masks or (name in READING and 'output_size' not in kwargs):
                # `bincount` reads both the least and the greatest value.
                self.waits[name] += 2 if name == 'bincount' else 1
        return out
