from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric_rec.ops.dense import inner, matmul
from torch_geometric_rec.ops.matrix import working_dtype
from torch_geometric_rec.ops.rows import unit_rows

# Cosines over this cannot overflow `exp`, so no maximum is subtracted.
MIN_TEMPERATURE = 0.02


def bpr_loss(pos_score: Tensor, neg_score: Tensor) -> Tensor:
    r"""The mean Bayesian personalised ranking loss,
    :math:`\mathrm{softplus}(s_{uj} - s_{ui})`, without any penalty.

    Args:
        pos_score (torch.Tensor): The scores :math:`s_{ui}` of positive items.
        neg_score (torch.Tensor): The scores :math:`s_{uj}` of negative items,
            in the same shape.
    """
    if pos_score.shape != neg_score.shape:
        raise ValueError(
            f'Expected one negative score per positive (got the shapes '
            f'{list(pos_score.shape)} and {list(neg_score.shape)})'
        )
    return -F.logsigmoid(pos_score - neg_score).mean()


def rating_loss(logits: Tensor, rating_type: Tensor) -> Tensor:
    r""":func:`~torch.nn.functional.cross_entropy` over the rating levels, in
    the layout that is fastest for :class:`BilinearDecoder`'s output.

    Args:
        logits (torch.Tensor): :obj:`[num_pairs, num_levels]`.
        rating_type (torch.Tensor): The true level of each pair.
    """
    # As one sample of many positions, so that the softmax vectorises.
    return F.cross_entropy(logits.T.unsqueeze(0), rating_type.unsqueeze(0))


def sampled_softmax_loss(
    user: Tensor, pos_item: Tensor, neg_item: Tensor, temperature: float = 0.1
) -> Tensor:
    r"""The mean cross-entropy of telling each user's positive item from
    negatives that all users share, by their cosines.

    Args:
        user (torch.Tensor): User embeddings, :obj:`[batch_size, channels]`.
        pos_item (torch.Tensor): An item embedding for each, in the same shape.
        neg_item (torch.Tensor): :obj:`[num_negatives, channels]`.
        temperature (float, optional): Divides the cosines; at least 0.02.
            (default: :obj:`0.1`)
    """
    if user.shape != pos_item.shape:
        raise ValueError(
            f'Expected one positive item per user (got the shapes '
            f'{list(user.shape)} and {list(pos_item.shape)})'
        )
    user = unit_rows(user) / check_temperature(temperature)
    pos = (user * unit_rows(pos_item)).sum(dim=1)
    # Blocks of logits stay in the cache.
    blocks = user.split(max(1, 2**20 // max(1, len(neg_item))))
    negatives = unit_rows(neg_item).expand(len(blocks), -1, -1)
    return bpr_loss(pos, log_partition(user, negatives, [*map(len, blocks)]))


def check_temperature(temperature: float) -> float:
    if not temperature >= MIN_TEMPERATURE:
        raise ValueError(
            f"'temperature' must be at least {MIN_TEMPERATURE} "
            f'(got {temperature})'
        )
    return temperature


class _LogPartition(torch.autograd.Function):
    # Each gradient is one product with the kept exponentials.
    @staticmethod
    def forward(
        ctx: Any, user: Tensor, negatives: Tensor, counts: list[int]
    ) -> Tensor:
        blocks, sums = [], []
        with torch.autocast(user.device.type, enabled=False):
            for part, items in zip(user.split(counts), negatives):
                blocks.append(matmul(part, items.T).exp_())
                sums.append(blocks[-1].sum(dim=1))
        total = torch.cat(sums)
        ctx.counts = counts
        ctx.save_for_backward(user, negatives, total, *blocks)
        return total.log()

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple:
        user, negatives, total, *blocks = ctx.saved_tensors
        scale = (grad / total).unsqueeze(1)
        parts = (user * scale).split(ctx.counts)
        by_user = [matmul(b, items) for b, items in zip(blocks, negatives)]
        by_item = [inner(block, part) for block, part in zip(blocks, parts)]
        return torch.cat(by_user).mul_(scale), torch.stack(by_item), None


def log_partition(user: Tensor, negatives: Tensor, counts: list[int]) -> Tensor:
    """``logsumexp`` of each user's dot products with the negatives of their
    group. Users come group by group, ``counts`` of them, and ``negatives`` is
    ``[num_groups, num_negatives, channels]``.
    """
    dtype = working_dtype(user.dtype)
    return _LogPartition.apply(user.to(dtype), negatives.to(dtype), counts)
