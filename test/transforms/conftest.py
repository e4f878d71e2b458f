import pytest
import torch

from torch_geometric_rec.data import RATED_BY, RATES, interaction_graph


@pytest.fixture
def random_graph():
    """Makes a rated graph whose timestamps, from 1 up, name the edges."""

    def make(seed=0, num_edges=300, repeats=False, users=20, items=30):
        generator = torch.Generator().manual_seed(seed)
        if repeats:
            key = torch.randint(users * items, [num_edges], generator=generator)
        else:
            key = torch.randperm(users * items, generator=generator)[:num_edges]
        return interaction_graph(
            torch.stack([key // items, key % items]),
            users,
            items,
            rating=torch.randint(1, 11, [num_edges], generator=generator) / 2,
            time=torch.randperm(num_edges, generator=generator) + 1,
        )

    return make


@pytest.fixture
def rows():
    """Lists (user, item, rating, time), having checked both directions."""

    def of_store(store, user, item):
        columns = [store.edge_index[user], store.edge_index[item]]
        columns += [store[key] for key in ('rating', 'time') if key in store]
        return sorted(zip(*(column.tolist() for column in columns)))

    def of_graph(data):
        forward = of_store(data[RATES], 0, 1)
        assert forward == of_store(data[RATED_BY], 1, 0)
        return forward

    return of_graph
