"""RecBole's own trainer, sampler and evaluator, on the split in data.npz."""

from .serve import serve  # isort: split

import functools
import pathlib
from typing import Any

import numpy as np
from measure import Step, forever
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.dataloader import FullSortEvalDataLoader, TrainDataLoader
from recbole.data.utils import create_samplers
from recbole.trainer import Trainer
from recbole.utils import get_model


def configure(model: str, **settings: Any) -> Config:
    shared = {
        'data_path': '.',  # It downloads only if the folder is missing.
        'benchmark_filename': ['train', 'valid', 'test'],
        'use_gpu': False,
        'log_wandb': False,
        'metrics': ['Recall', 'NDCG'],
    }
    return Config(model, 'split', config_dict={**shared, **settings})


@functools.cache
def splits() -> list[tuple]:
    """The training and the held-out pairs, each with its sampler."""
    data = np.load('data.npz')
    train, held_out = data['edge_index'], data['edge_label_index']
    pathlib.Path('split').mkdir()
    files = {'train': train, 'valid': held_out, 'test': held_out[:, :1]}
    for name, pairs in files.items():
        lines = map('{}\t{}'.format, *pairs.tolist())
        text = '\n'.join(['user_id:token\titem_id:token', *lines])
        pathlib.Path(f'split/split.{name}.inter').write_text(text)
    config = configure('LightGCN')
    dataset = create_dataset(config)
    parts = dataset.build()
    return list(zip(parts, create_samplers(config, dataset, parts)))[:2]


@functools.cache
def new_trainer(model: str, channels: int, layers: int, k: int = 20) -> Trainer:
    config = configure(
        model,
        embedding_size=channels,
        n_layers=layers,
        hidden_size_list=[channels] * layers,
        node_dropout=0.0,
        message_dropout=0.1,
        topk=[k],
        valid_metric=f'Recall@{k}',
    )
    return Trainer(config, get_model(model)(config, splits()[0][0]))


def train(model: str, batch_size: int, channels: int, layers: int) -> Step:
    trainer = new_trainer(model, channels, layers)
    config = configure(model, train_batch_size=batch_size)
    batches = forever(TrainDataLoader(config, *splits()[0], shuffle=True))
    return lambda: trainer._train_epoch([next(batches)], 0)


def rank(k: int, channels: int, layers: int, **settings: Any) -> Step:
    trainer = new_trainer('LightGCN', channels, layers, k)
    config = configure('LightGCN', **settings)
    loader = FullSortEvalDataLoader(config, *splits()[1])

    def step() -> None:
        trainer.model.restore_user_e = None  # As after a training step.
        trainer.evaluate(loader, load_best_model=False)

    return step


if __name__ == '__main__':
    serve(train=train, rank=rank)
