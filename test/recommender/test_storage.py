import errno
import json
import os
import pathlib
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

from torch_geometric_rec import Recommender, read_interactions
from torch_geometric_rec.data.archive import read_archive, write_archive
from torch_geometric_rec.nn import (
    NGCF,
    LRGCCFConv,
    Ranker,
    RankingModel,
    RatingModel,
)
from torch_geometric_rec.recommender.storage import KIND, VERSION
from torch_geometric_rec.training.recipes import RECIPES, Recipe, SpectralRecipe

SAVED = pathlib.Path(__file__).parent / 'saved'


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'shop.rec'


@pytest.mark.parametrize('name', RECIPES)
def test_round_trip(fitted, table, name, path):
    rec = fitted(name).add_interactions(table[:5].assign(user=['u1', *'abcd']))
    rec.save(path)
    state, loaded = torch.get_rng_state(), Recommender.load(path)
    assert torch.equal(torch.get_rng_state(), state)
    for call in (
        lambda r: r.recommend(['u1', 'u2', 'a']),
        lambda r: r.recommend_for([1001, 1002], [5, 1]),
    ):
        assert_frame_equal(call(loaded), call(rec), check_exact=True)
    assert loaded.history.records == rec.history.records
    assert repr(loaded) == repr(rec)


def test_a_new_process_needs_no_pickle(fitted, path):
    fitted('lr-gccf').save(path)
    code = (
        'import pickle, sys, torch;'
        'from torch_geometric_rec import Recommender;'
        'real, pickle.Unpickler = pickle.Unpickler, None; torch.load = None;'
        'rec = Recommender.load(sys.argv[1]); pickle.Unpickler = real;'
        'print(*rec.recommend("u4").item)'
    )
    printed = subprocess.check_output([sys.executable, '-c', code, path])
    assert [*map(int, printed.split())] == [
        *fitted('lr-gccf').recommend('u4').item
    ]


@pytest.mark.parametrize('version', range(1, VERSION + 1))
def test_files_of_every_format_version_open(version):
    expected = json.loads((SAVED / f'v{version}' / 'scores.json').read_text())
    assert len(expected) >= 10
    for name, rows in expected.items():
        rec = Recommender.load(SAVED / f'v{version}' / f'{name}.rec')
        scores = rec.predict(*zip(*(row[:2] for row in rows)))
        assert scores == pytest.approx([r[2] for r in rows], rel=1e-3, abs=1e-4)


class Smooth(RankingModel):
    def __init__(self, num_users, num_items, hops=1):
        super().__init__(num_users, num_items)
        self.embedding = torch.nn.Embedding(num_users + num_items, 8)
        self.conv = LRGCCFConv(num_layers=hops)

    def embed(self, graph, nodes=None):
        return self.conv(self.embedding.weight, graph.adjacency)


class ItemMeans(RatingModel):
    def __init__(self, levels, num_items):
        super().__init__(levels)
        self.mean = torch.nn.Parameter(torch.full((num_items,), 3.0))

    def forward(self, data, edge_label_index):
        return self.mean[edge_label_index[1]]


@pytest.mark.parametrize('kind', [Smooth, ItemMeans])
def test_a_model_of_ones_own(table, path, kind):
    data = read_interactions(table)
    num_items = data['item'].num_nodes
    args = (
        (120, num_items, 2) if kind is Smooth else ([1, 2, 3, 4, 5], num_items)
    )
    rec = Recommender(kind(*args), epochs=3).fit(data)
    rec.save(path)
    with pytest.raises(ValueError, match=f'model={kind.__name__}'):
        Recommender.load(path)
    for model in (kind, kind(*args)):
        loaded = Recommender.load(path, model=model)
        assert_frame_equal(loaded.recommend(), rec.recommend())
    with pytest.raises(ValueError, match='do not fit the model'):
        Recommender.load(path, model=NGCF(120, num_items))
    newcomer = table[:3].assign(user='new')
    if kind is Smooth:
        assert len(rec.add_interactions(newcomer).recommend('new')) == 10
    else:
        with pytest.raises(NotImplementedError, match='with new ids'):
            rec.add_interactions(newcomer)


def test_a_built_in_model_keeps_its_arguments(synthetic, path):
    model = NGCF(120, 90, 4, 1, variant='paper', negative_slope=0.7).double()
    rec = Recommender(model, epochs=1, warm_start=None).fit(synthetic)
    rec.save(path)
    assert_frame_equal(Recommender.load(path).recommend(), rec.recommend())


def test_a_full_disk_leaves_the_earlier_file(fitted, path, monkeypatch):
    fitted('bias').save(path)
    path.chmod(0o600)
    before, write = path.read_bytes(), zipfile.ZipFile.writestr

    def until_full(self, name, data):
        if name == '1':
            assert path.read_bytes() == before  # What a kill now would leave.
            raise OSError(errno.ENOSPC, 'No space left on device')
        write(self, name, data)

    with monkeypatch.context() as patch, pytest.raises(OSError, match='space'):
        patch.setattr(zipfile.ZipFile, 'writestr', until_full)
        fitted('mf').save(path)
    assert path.read_bytes() == before and [*path.parent.iterdir()] == [path]
    fitted('mf').save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_damage_is_refused_or_harmless(path):
    rec = Recommender.load(SAVED / 'v1' / 'lightgcn.rec')
    rec.save(path)
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 37):
        flipped = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                loaded = Recommender.load(path)
            except ValueError as error:
                assert 'shop.rec' in str(error)
                refused += 1
            else:
                assert_frame_equal(loaded.recommend(), rec.recommend())
    assert refused > 1.5 * len(whole) / 37


def test_other_files_are_refused(path):
    write_archive(path, KIND, VERSION + 1, None)
    with pytest.raises(
        ValueError, match='shop.rec.* has format version .*Upgr'
    ):
        Recommender.load(path)
    write_archive(path, 'checkpoint', 1, None)
    with pytest.raises(ValueError, match='it is a checkpoint'):
        Recommender.load(path)
    torch.save(pd.DataFrame(), path)
    with pytest.raises(ValueError, match='not a saved recommender'):
        Recommender.load(path)


def test_archives_keep_every_kind_of_value(path):
    tensors = [
        torch.randn(3, 2).T,
        torch.randn(4, 4)[:1, 2],
        torch.tensor(True),
        torch.empty(2, 0, dtype=torch.long),
        torch.randn(5).bfloat16(),
        torch.eye(3).to_sparse(),
    ]
    plain = {1: (None, -float('inf')), 'dict': [{'tensor': 2**70}, '\ud800é']}
    write_archive(path, 'test', 1, [tensors, plain])
    found = read_archive(path, 'test', 1)
    torch.testing.assert_close(found[0], tensors, rtol=0, atol=0)
    assert found[1] == plain


def test_a_loaded_recommender_fits_with_its_settings_or_not_at_all(table, path):
    rec = Recommender('mf', epochs=1, model_args={'embedding_dim': 8})
    rec.fit(table).save(path)
    assert_frame_equal(
        Recommender.load(path).fit(table).recommend(), rec.recommend()
    )
    for name, value in [
        ('warm_start', SpectralRecipe()),
        ('recipe', RECIPES['mf']()),
    ]:
        Recommender('mf', epochs=1, **{name: value}).fit(table).save(path)
        Recommender.load(path).save(path)
        with pytest.raises(ValueError, match=f'built with ..{name}.., which'):
            Recommender.load(path).fit(table)


def test_a_loaded_model_of_ones_own_is_fitted_from_scratch(synthetic, path):
    model = Smooth(120, 90)
    rec = Recommender(model, epochs=2).fit(synthetic)
    rec.save(path)
    # Its trained weights have seen the validation pairs.
    again = Recommender.load(path, model=model).fit(synthetic)
    assert again.history.best['ndcg@20'] == rec.history.best['ndcg@20']


class Newest(Ranker):
    def __init__(self, num_users, num_items):
        super().__init__(num_users, num_items)
        self.register_buffer('weight', torch.ones(()))
        self.register_buffer('time', torch.arange(num_items).double() + 2**31)

    def scorer(self, graph):
        age = (self.time - self.time.max()).float() * self.weight
        return lambda users: age.unsqueeze(1).repeat(1, len(users))


class NewestRecipe(Recipe):
    model_class = Newest


def test_a_ranker_with_its_own_recipe_and_mixed_dtypes_loads(synthetic, path):
    rec = Recommender(Newest(120, 90), recipe=NewestRecipe(epochs=0))
    rec.fit(synthetic).save(path)
    loaded = Recommender.load(path, model=Newest)
    assert_frame_equal(loaded.recommend(), rec.recommend())


def test_an_instance_with_other_arguments_is_pointed_out(synthetic, path):
    Recommender(Smooth(120, 90, hops=2), epochs=1).fit(synthetic).save(path)
    with pytest.raises(ValueError, match='built with hops=2, .* hops=1'):
        Recommender.load(path, model=Smooth(120, 90))


class WithMatrix(Smooth):
    def __init__(self, num_users, num_items):
        super().__init__(num_users, num_items)
        self.register_buffer(
            'mix', torch.eye(num_users + num_items).to_sparse()
        )

    def embed(self, graph, nodes=None):
        return self.mix @ super().embed(graph)


def test_a_model_with_a_sparse_buffer_is_served(synthetic, path):
    rec = Recommender(WithMatrix(120, 90), epochs=1).fit(synthetic)
    rec.save(path)
    loaded = Recommender.load(path, model=WithMatrix)
    assert_frame_equal(loaded.recommend(), rec.recommend())


@pytest.mark.parametrize('make', ['mkdir', 'mkfifo'])
def test_only_a_file_is_replaced(fitted, path, make):
    if not hasattr(os, make):
        pytest.skip(f'No {make} on this system')
    getattr(os, make)(path)
    with pytest.raises(
        OSError, match="shop.rec': it exists, and is not a file"
    ):
        fitted('bias').save(path)
    assert not path.is_file() and [*path.parent.iterdir()] == [path]
