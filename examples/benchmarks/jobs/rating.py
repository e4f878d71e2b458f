"""The jobs of the rating models."""

import argparse
import itertools
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from measure import Step
from stock import gcmc as stock_gcmc
from stock import igmc as stock_igmc
from stock.graphs import Edges
from torch import Tensor

from torch_geometric_rec.loader import EnclosingSubgraphLoader, RatingBatch
from torch_geometric_rec.nn import rating_loss

from .contest import Entry
from .floors import both_ways, dense_product, floor
from .peer import peer
from .training import Training


def gcmc(args: argparse.Namespace) -> list[Entry]:
    job = Training('gc-mc', 'ml-100k', args)
    store, num_nodes = job.data['rates'], job.graph.num_nodes
    levels = len(job.data.rating_levels)
    hidden, channels = stock_gcmc.HIDDEN, stock_gcmc.CHANNELS

    def own_loss(model: Any, _: RatingBatch) -> Tensor:
        logits = model.logits(job.data, store.edge_index)
        return rating_loss(logits, store.rating_type)

    def sparse() -> list[Step]:
        edges = Edges.of(job.data)
        sends = torch.rand(num_nodes, device=args.device) > stock_gcmc.DROPOUT
        index, _, types = edges.select(sends[edges.index[0]])
        scores = both_ways(store.edge_index, channels)
        # A basis's scores cost about as much as each of their two gradients.
        decoder = [*scores, scores[0]] * stock_gcmc.BASES
        return both_ways(index * levels + types, hidden // levels) + decoder

    def dense() -> list[Step]:
        return 3 * [dense_product(num_nodes, hidden, channels, args.device)]

    by_hand = partial(stock_gcmc.GCMC, job.data)
    return [
        *job.ours(own_loss),
        job.baseline(
            'MessagePassing per rating on edge_index',
            partial(by_hand, 'edge_index', dense=False),
        ),
        job.baseline(
            'By hand on EdgeIndex, dense decoder',
            partial(by_hand, 'EdgeIndex', dense=True),
            form='EdgeIndex',
        ),
        peer('Cornac', 'cornac', job.data, 4, args, job='train'),
        floor('Sparse products', sparse),
        floor('Dense products', dense),
        job.optimizer(),
    ]


def uncapped_batch(job: Training) -> RatingBatch:
    """Pairs whose subgraphs need no sampling, so that two codes can agree."""
    pairs = job.graph.edge_index
    degree = torch.stack([side.bincount()[side] for side in pairs]).amax(dim=0)
    fits = (degree <= stock_igmc.MAX_NODES).nonzero().view(-1)
    part = fits[torch.randperm(len(fits))[: job.recipe.batch_size]]
    return RatingBatch(pairs[:, part], job.graph.rating[part], part)


def igmc(args: argparse.Namespace) -> list[Entry]:
    job = Training('igmc', 'ml-100k', args)
    job.batch = uncapped_batch(job)
    levels, channels = len(job.data.rating_levels), stock_igmc.CHANNELS
    # The first layer only counts labels, and the last has two rows per graph.
    inner_layers = stock_igmc.LAYERS - 2

    def own_loss(model: Any, batch: RatingBatch) -> Tensor:
        error = F.mse_loss(model(job.data, batch.pairs), batch.rating)
        return error + stock_igmc.ARR * model.adjacent_rating_penalty()

    def typical_batch() -> Any:
        loader = EnclosingSubgraphLoader(
            job.graph,
            batch_size=job.recipe.batch_size,
            shuffle=True,
            max_nodes_per_hop=stock_igmc.MAX_NODES,
            edge_dropout=stock_igmc.EDGE_DROPOUT,
        )
        batches = sorted(itertools.islice(loader, 9), key=lambda b: b.num_edges)
        return batches[len(batches) // 2]

    def sparse() -> list[Step]:
        batch = typical_batch()
        src, dst = batch.edge_index
        edges = torch.stack([src, dst * levels + batch.rating_type])
        return both_ways(edges, channels) * inner_layers

    def dense() -> list[Step]:
        shape = (typical_batch().num_nodes, (levels + 1) * channels, channels)
        return [dense_product(*shape, args.device)] * 3 * inner_layers

    by_hand = partial(stock_igmc.IGMC, job.data)
    return [
        *job.ours(own_loss),
        job.baseline('SciPy slicing and RGCNConv', by_hand, 8),
        floor('Sparse products, no extraction', sparse),
        floor('Dense products', dense),
        job.optimizer(),
    ]
