"""The jobs of the ranking models."""

import argparse
from functools import partial
from typing import Any

import torch
from measure import Numbers, Step
from stock import ranking as stock
from stock.graphs import Edges
from torch import Tensor

from torch_geometric_rec.nn import LightGCN, bpr_loss
from torch_geometric_rec.nn.models.sgnn import spectral_features
from torch_geometric_rec.ops.dense import matmul
from torch_geometric_rec.training import evaluate, ranking_metrics

from .contest import OWN_LOOP, RECIPE, Entry, Runner, load
from .floors import all_scores, both_ways, dense_product, floor
from .peer import peer
from .training import Training

CHANNELS, LAYERS, BATCH_SIZE, K = 64, 3, 2048, 20
SIZES = {'channels': CHANNELS, 'layers': LAYERS}
# The plain BPR loss, which is all that a user's loop has.
BPR = {'objective': 'bpr', 'penalty': 0.0}


def on_gowalla(name: str, args: argparse.Namespace) -> Training:
    return Training(
        name,
        'gowalla',
        args,
        **BPR,
        batch_size=BATCH_SIZE,
        sampling='edge',
        num_negatives=1,
        lr=0.001,
        model_args={'embedding_dim': CHANNELS, 'num_layers': LAYERS},
    )


def own_loss(job: Training, model: Any, batch: Tensor) -> Tensor:
    user, pos, neg = batch
    pairs = torch.stack([user.repeat(2), torch.cat([pos, neg])])
    return bpr_loss(*model(job.data, pairs).chunk(2))


def baseline(
    job: Training,
    cls: type[stock.Ranker],
    form: str,
    target: float | None = None,
    checked: bool = True,
) -> Entry:
    who = "PyG's LightGCN" if cls is stock.LibraryLightGCN else 'By hand'
    build = partial(cls, job.data, form, CHANNELS, LAYERS)
    return job.baseline(f'{who} on {form}', build, target, form, checked)


def recbole(job: Training, model: str, target: float) -> Entry:
    settings = {'model': model, 'batch_size': BATCH_SIZE, **SIZES}
    name = f"RecBole's {model}"
    return peer(
        name, 'recbole', job.data, target, job.args, job='train', **settings
    )


def read_nodes(job: Training) -> Tensor:
    items = job.batch[1:].flatten() + job.graph.num_users
    return torch.cat([job.batch[0], items]).unique()


def sparse_floor(job: Training) -> Entry:
    def products() -> list[Step]:
        edges = Edges.of(job.data).index
        last = edges[:, torch.isin(edges[1], read_nodes(job))]
        whole = both_ways(edges, CHANNELS) * (LAYERS - 1)
        return whole + both_ways(last, CHANNELS)

    return floor('Sparse products', products)


def lightgcn(args: argparse.Namespace) -> list[Entry]:
    job = on_gowalla('lightgcn', args)
    return [
        *job.ours(partial(own_loss, job)),
        baseline(job, stock.LibraryLightGCN, 'edge_index', 6),
        baseline(job, stock.LibraryLightGCN, 'SparseTensor', 6),
        baseline(job, stock.LightGCN, 'EdgeIndex', 2.5),
        recbole(job, 'LightGCN', 6),
        sparse_floor(job),
        job.optimizer(),
    ]


def lr_gccf(args: argparse.Namespace) -> list[Entry]:
    job = on_gowalla('lr-gccf', args)
    return [
        *job.ours(partial(own_loss, job)),
        # No library has LR-GCCF, but LightGCN makes the same products.
        baseline(job, stock.LibraryLightGCN, 'SparseTensor', 6, checked=False),
        baseline(job, stock.LRGCCF, 'EdgeIndex', 2.5),
        recbole(job, 'LightGCN', 6),
        sparse_floor(job),
        job.optimizer(),
    ]


def ngcf(args: argparse.Namespace) -> list[Entry]:
    job = on_gowalla('ngcf', args)
    # As after a warm start. At first the biases drown the embeddings, and the
    # gradients are differences too small to compare in single precision.
    torch.nn.init.normal_(job.model.embedding.weight)

    def dense() -> list[Step]:
        whole, last = (
            dense_product(rows, CHANNELS, CHANNELS, args.device)
            for rows in (job.graph.num_nodes, len(read_nodes(job)))
        )
        # Two weights per layer, each with a product and two gradients.
        return ([whole] * (LAYERS - 1) + [last]) * 6

    return [
        *job.ours(partial(own_loss, job)),
        baseline(job, stock.NGCF, 'SparseTensor'),
        baseline(job, stock.NGCF, 'EdgeIndex', 2.5),
        recbole(job, 'NGCF', 7),
        sparse_floor(job),
        floor('Dense products', dense),
        job.optimizer(),
    ]


def on_edge_index(
    name: str, cls: type[stock.Ranker], args: argparse.Namespace
) -> list[Entry]:
    job = on_gowalla(name, args)
    return [*job.ours(partial(own_loss, job)), baseline(job, cls, 'edge_index')]


def sgnn(args: argparse.Namespace) -> list[Entry]:
    small = {'factor_dim': 16} if args.quick else {}
    job = Training('sgnn', 'amazon-electronics', args, **BPR, model_args=small)
    rank, channels = job.model.factor_dim, job.model.embedding.embedding_dim

    def by_hand() -> stock.SGNN:
        # Under the model's own key, so that they are computed once.
        compute = partial(spectral_features, job.graph, rank)
        factors = job.graph.memo(('spectral_features', rank), compute)
        return stock.SGNN(job.data, factors, channels, job.model.num_layers)

    def dense() -> list[Step]:
        # One projection serves all layers, and F needs no gradient.
        return 2 * [
            dense_product(rows, rank, channels, args.device)
            for rows in (job.graph.num_nodes, len(read_nodes(job)))
        ]

    def summed_loss(model: Any, batch: Tensor) -> Tensor:
        return own_loss(job, model, batch) * batch.size(1)

    return [
        *job.ours(summed_loss),
        job.baseline('F @ (F.T @ x) in each layer', by_hand, 2),
        floor('Dense products', dense),
        job.optimizer(),
    ]


def top_k(args: argparse.Namespace) -> list[Entry]:
    """Every contestant embeds the nodes by LightGCN, ranks and scores."""
    data = load('gowalla', args)
    sides = data['user'].num_nodes, data['item'].num_nodes
    model = LightGCN(*sides, CHANNELS, LAYERS).to(args.device)

    def as_numbers(metrics: dict[str, float]) -> Numbers:
        return {name: torch.tensor(value) for name, value in metrics.items()}

    def own_loop() -> Numbers:
        scores, items = model.recommend(data, k=K)
        metrics = ranking_metrics(items, data['rates'].edge_label_index, K)
        return {'scores': scores, **as_numbers(metrics)}

    def by_recipe() -> Numbers:
        return as_numbers(evaluate(model, data, K))

    def chunked() -> Runner:
        by_hand = stock.LightGCN(data, 'EdgeIndex', CHANNELS, LAYERS)
        by_hand.to(args.device).load_state_dict(model.state_dict())
        rank = stock.ChunkedRanking(by_hand, data, K)
        return Runner(rank, rank)

    @torch.no_grad()
    def bare(product: Any) -> Runner:
        return Runner(all_scores(product, *model.get_embedding(data)))

    def by_recbole(name: str, target: float | None, **settings: int) -> Entry:
        settings.update(k=K, **SIZES)
        return peer(name, 'recbole', data, target, args, job='rank', **settings)

    scores = 128 * (sides[1] + 1)  # It adds an item for padding.
    return [
        Entry(OWN_LOOP, 'ours', lambda: Runner(own_loop, own_loop)),
        Entry(RECIPE, 'ours', lambda: Runner(by_recipe, by_recipe)),
        Entry('Chunked matmul and topk', 'baseline', chunked, 2),
        # By default it ranks a user at a time on a catalogue of this size.
        by_recbole('RecBole, default settings', 6),
        by_recbole('RecBole, 128 users a batch', None, eval_batch_size=scores),
        Entry('Bare torch.matmul', 'bound', partial(bare, torch.matmul), 1.2),
        Entry('Bare ops.dense.matmul', 'bound', partial(bare, matmul), 1.2),
    ]
