"""What the layers share in reading their arguments."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter, UninitializedParameter
from torch_geometric import EdgeIndex

from torch_geometric_rec.ops.dense import matmul
from torch_geometric_rec.ops.formats import OptSize, merge_sizes
from torch_geometric_rec.ops.index import checked_index
from torch_geometric_rec.ops.rows import take_rows

Features = Tensor | None | tuple[Tensor | None, Tensor | None]


def as_pair(value: Any) -> tuple[Any, Any]:
    """The source's and the target's value, given a pair or one for both."""
    if not isinstance(value, (tuple, list)):
        return value, value
    if len(value) != 2:
        raise ValueError(
            f'Expected a (source, target) pair (got {len(value)} values)'
        )
    return value[0], value[1]


def is_one_hot(x: Tensor | None) -> bool:
    return x is None or not x.is_floating_point()


def _num_nodes(x: Tensor | None, allow_ids: bool) -> int | None:
    if x is None:
        return None
    if allow_ids and is_one_hot(x) and x.dim() == 1:
        return x.size(0)
    if is_one_hot(x) or x.dim() < 2:
        ids = ', or a vector of integer ids' if allow_ids else ''
        raise ValueError(
            f"'x' must be floats of shape [num_nodes, num_channels]{ids} "
            f'(got {x.dtype} of shape {list(x.shape)})'
        )
    return x.size(-2)


def graph_size(
    x: Features, size: OptSize | None, allow_ids: bool = False
) -> OptSize:
    """What the features and ``size`` say of the number of nodes."""
    x_src, x_dst = as_pair(x)
    if x_src is None and not allow_ids:
        raise ValueError("This layer needs source features in 'x'")
    sizes = _num_nodes(x_src, allow_ids), _num_nodes(x_dst, allow_ids)
    return merge_sizes(sizes, size)


def _has_size(graph: Any) -> bool:
    if isinstance(graph, EdgeIndex):
        return graph.sparse_size()[1] is not None
    return not isinstance(graph, Tensor) or graph.layout != torch.strided


def require_targets(size: OptSize, graph: Any) -> None:
    """Refuses to guess the number of targets from a plain ``edge_index``."""
    if size[1] is None and not _has_size(graph):
        raise ValueError(
            'The number of target nodes is unknown: pass target features or '
            "'size'"
        )


def one_hot_size(
    x: Features,
    graph: Any,
    size: OptSize,
    weight: Tensor,
    root: Tensor | None = None,
) -> OptSize:
    """Adds to ``size`` that ``None`` stands for one node per row of weights."""
    x_src, x_dst = as_pair(x)
    num_src = weight.size(0) if x_src is None else None
    num_dst = root.size(0) if x_dst is None and root is not None else None
    size = merge_sizes(size, (num_src, num_dst))
    if x is None and size[1] is None and not _has_size(graph):
        return size[0], size[0]
    return size


def checked_targets(targets: Tensor | None, num_nodes: int) -> Tensor | None:
    if targets is None:
        return None
    if targets.dim() != 1:
        raise ValueError("'targets' must be a vector of node indices")
    return checked_index(targets, num_nodes, "'targets'")


def typed_rows(targets: Tensor | None, num_types: int) -> Tensor | None:
    """The rows of a typed matrix that belong to ``targets``."""
    if targets is None:
        return None
    types = torch.arange(num_types, dtype=targets.dtype, device=targets.device)
    return (targets.unsqueeze(1) * num_types + types).flatten()


def input_weight(in_channels: int, out_channels: int) -> Tensor:
    """A weight with a row per input channel, which one-hot input can index
    without a transposed copy. It is lazy if ``in_channels`` is -1.
    """
    if in_channels == -1:
        return UninitializedParameter()
    return Parameter(torch.empty(in_channels, out_channels))


def materialize(weight: Any, x: Tensor | None, out_channels: int) -> bool:
    """Shapes a lazy ``weight`` after ``x``, and says whether it was lazy."""
    if not isinstance(weight, UninitializedParameter):
        return False
    if x is None or is_one_hot(x):
        raise ValueError("One-hot input needs an explicit 'in_channels'")
    weight.materialize((x.size(-1), out_channels))
    return True


def check_channels(x: Tensor, in_channels: int) -> None:
    if x.size(-1) != in_channels:
        raise ValueError(
            f"Expected {in_channels} channels in 'x' (got {x.size(-1)})"
        )


def project(x: Tensor | None, weight: Tensor) -> Tensor:
    """``x @ weight``, where ``None`` or integers stand for one-hot rows."""
    if x is None:
        return weight
    if is_one_hot(x):
        ids = checked_index(x, weight.size(0), "The node ids in 'x'")
        return take_rows(weight, ids)
    check_channels(x, weight.size(0))
    return matmul(x, weight)


def shared_channels(in_channels: Any) -> int:
    """The input width of a layer that adds source to target features."""
    src, dst = as_pair(in_channels)
    if src != dst:
        raise ValueError(
            f"This layer adds source and target features, so 'in_channels' "
            f'must be equal for both (got {in_channels})'
        )
    return src
