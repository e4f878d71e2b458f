import torch
import torch.nn.functional as F
from torch import Tensor

from torch_geometric_rec.ops.dense import matmul, unit_rows
from torch_geometric_rec.ops.matrix import working_dtype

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
    if not temperature >= MIN_TEMPERATURE:
        raise ValueError(
            f"'temperature' must be at least {MIN_TEMPERATURE} "
            f'(got {temperature})'
        )
    user = unit_rows(user) / temperature
    pos = (user * unit_rows(pos_item)).sum(dim=1)
    neg_item = unit_rows(neg_item).T
    # Blocks of logits stay in the cache, and below the allocator's mmap limit.
    sums = [
        matmul(block, neg_item).to(working_dtype(user.dtype)).exp().sum(dim=1)
        for block in user.split(max(1, 2**20 // max(1, neg_item.size(1))))
    ]
    return bpr_loss(pos, torch.cat(sums).log())
