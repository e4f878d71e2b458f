"""What each process of `test_distributed.py` runs."""

import dataclasses
import os
import pathlib
import signal
import sys

import torch
from torch.testing import assert_close

from torch_geometric_rec import Recommender
from torch_geometric_rec.datasets import SyntheticRatings
from torch_geometric_rec.training import alone, checkpoint, evaluate, fit
from torch_geometric_rec.training.distributed import world
from torch_geometric_rec.training.recipes import RECIPES
from torch_geometric_rec.training.trainer import Trainer

NO_DROPOUT = {
    'igmc': dict(dropout=0, edge_dropout=0),
    'ngcf': dict(dropout=0),
    'gc-mc': dict(dropout=0),
}
job, folder = sys.argv[1], pathlib.Path(sys.argv[2])
data, rank = SyntheticRatings(120, 90, 2400, num_tastes=4)[0], world().rank


def check_gradients(name, batch_size):
    """Each step's gradients against those of the whole batch in one process."""
    checked = []

    @dataclasses.dataclass(frozen=True)
    class Watched(RECIPES[name]):
        def shard(self, graph, batch, world):
            state = torch.get_rng_state()
            loss = self.loss(model, graph, batch)
            checked.append(torch.autograd.grad(loss, [*model.parameters()]))
            torch.set_rng_state(state)
            return super().shard(graph, batch, world)

        def optimizer(self, model):
            def compare(*_):
                grads = tuple(param.grad for param in model.parameters())
                assert_close(grads, checked[-1], msg=lambda m: f'{name}: {m}')

            optimizer = super().optimizer(model)
            optimizer.register_step_pre_hook(compare)
            return optimizer

    recipe = Watched().replace(
        epochs=2,
        max_steps=2,
        batch_size=batch_size,
        model_args=NO_DROPOUT.get(name, {}),
    )
    if hasattr(recipe, 'warm_start'):
        recipe = recipe.replace(warm_start=None)
    torch.manual_seed(rank)  # The processes need not start alike.
    model = recipe.build(data).double()
    fit(model, data, recipe=recipe, progress=False)
    assert len(checked) >= 2
    shared = evaluate(model, data)
    with alone():
        assert_close(shared, evaluate(model, data))


def train(name):
    rec = Recommender('igmc', epochs=4, eval_every=1, max_steps=3)
    epochs = []
    rec.fit(
        data,
        checkpoint=folder / name,
        callback=lambda _, r: epochs.append(r['epoch']),
    )
    rec.save(folder / f'{name}.rec')
    (folder / f'{name}.{rank}').write_text(str(epochs))


checkpoint._TIME_SHARE = 1e9  # Save after every epoch.
if job == 'agree':
    for name in ('lr-gccf', 'lightgcn', 'ngcf', 'mf', 'sgnn', 'gc-mc', 'igmc'):
        for batch_size in (1, 33):
            check_gradients(name, batch_size)
    check_gradients('gc-mc', None)
    train('unbroken')
    # Only now, so that both runs share the cost of starting the processes.
    run_epoch = Trainer.run_epoch

    def mortal(self, epoch, after_step):
        if rank == 1 and epoch == 3:
            after_step = lambda: os.kill(os.getpid(), signal.SIGKILL)  # noqa: E731
        return run_epoch(self, epoch, after_step)

    Trainer.run_epoch = mortal
train('broken')
