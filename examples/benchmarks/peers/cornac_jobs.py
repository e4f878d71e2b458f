"""Cornac's GC-MC, whose default sizes are ours, on the split in data.npz."""

from .serve import serve  # isort: split

import contextlib
import io

import numpy as np
import torch
from cornac.data import Dataset
from cornac.models import GCMC
from measure import Step


def train() -> Step:
    data = np.load('data.npz')
    rows = list(zip(*data['edge_index'].tolist(), data['rating'].tolist()))
    ratings = Dataset.from_uir(rows)
    # It fails without a validation set. This only builds its net and graph.
    with contextlib.redirect_stderr(io.StringIO()):
        fitted = GCMC(max_iter=2, seed=0).fit(ratings, ratings)
    model, net = fitted.model, fitted.model.net.train()
    pairs = model._generate_dec_graph(ratings).int()
    levels = np.searchsorted(fitted.rating_values, ratings.uir_tuple[2])
    target = torch.from_numpy(levels)
    optimizer = torch.optim.Adam(net.parameters(), fitted.learning_rate)

    # Its loop cannot be paused. This is the part that it times itself, without
    # the training RMSE and the validation that follow in each epoch.
    def step() -> None:
        logits = net(model.train_enc_graph, pairs)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, target).backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), fitted.train_grad_clip)
        optimizer.step()

    return step


if __name__ == '__main__':
    serve(train=train)
