import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from torch_geometric_rec.data import RATES, IdMap, PreparedGraph
from torch_geometric_rec.data.archive import PathLike
from torch_geometric_rec.data.id_map import id_array
from torch_geometric_rec.nn.models.base import GraphModel
from torch_geometric_rec.ops.checks import check_count, check_positive
from torch_geometric_rec.training import History, Recipe, get_recipe
from torch_geometric_rec.training.loop import Callback

from . import storage
from .fitting import fit_and_refit
from .frames import Frames, listed
from .held_out import evaluate_held_out
from .interactions import Interactions, check_limits
from .raw_ids import ids_of, joined, read_graph
from .service import Service

if TYPE_CHECKING:
    from pandas import DataFrame


class Recommender:
    r"""A model with its interactions, which takes and returns raw ids.

    .. code-block:: python

        rec = Recommender('lightgcn').fit('ratings.csv')
        rec.recommend(['ann', 'bob'], k=10)

    Args:
        model (str or torch.nn.Module, optional): A name that
            :func:`~torch_geometric_rec.training.get_recipe` knows, or a model
            to train copies of. (default: :obj:`"lightgcn"`)
        seed (int, optional): Decides all that is random. (default: :obj:`0`)
        recipe (Recipe, optional): How to train. (default: the model's own
            recipe, fitted to the size of the data)
        **settings (optional): Changes to the recipe, such as :obj:`lr=0.01` or
            :obj:`model_args={"embedding_dim": 32}`.

    Attributes:
        history (History): The epochs of the validated run.
    """

    def __init__(
        self,
        model: str | GraphModel = 'lightgcn',
        seed: int = 0,
        recipe: Recipe | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(model, type):
            raise TypeError(
                f"'model' must be a name or an instance, such as "
                f'{model.__name__}(...), and not a class'
            )
        is_named = isinstance(model, str)
        usual = get_recipe(model) if recipe is None or is_named else recipe
        if isinstance(model, str):
            _check_settings(model, usual, settings)
        (recipe or usual).replace(**settings)  # Refuse mistakes before `fit`.
        if not is_named and 'model_args' in settings:
            raise ValueError("'model_args' cannot change a model that exists")
        if is_named and recipe and recipe.model_class is not usual.model_class:
            raise ValueError(f"{type(recipe).__name__} is not one of '{model}'")
        self.name = (
            model.lower() if isinstance(model, str) else type(model).__name__
        )
        self.seed = check_count(seed, 'seed')
        self.history = History()
        self._given = None if isinstance(model, str) else model
        self._recipe, self._settings = recipe, settings
        self._unsaved: list[str] = []
        self._service: Service | None = None

    def fit(
        self,
        data: Any,
        *,
        refit: bool = True,
        callback: Callback | None = None,
        checkpoint: PathLike | None = None,
        progress: bool = True,
    ) -> 'Recommender':
        r"""Finds when to stop on a validation split, then trains a new model
        for that long on all interactions. Held-out pairs are never read.

        Args:
            data (HeteroData or str or DataFrame): A graph, on the device to
                use, or what :func:`read_interactions` reads unaided.
            refit (bool, optional): If :obj:`False`, keeps the validated
                weights, which halves the time. (default: :obj:`True`)
            callback (callable, optional): Called with the model and the record
                after each epoch of :attr:`history`.
            checkpoint (str or PathLike, optional): A folder from which the
                same call goes on after a kill.
            progress (bool, optional): Whether to show progress.
        """
        if self._unsaved:
            raise ValueError(
                f'This recommender was built with {self._unsaved}, which its '
                f'file does not hold. Build a new one to fit again'
            )
        data = read_graph(data, verbose=progress)
        size = (data['user'].num_nodes, data['item'].num_nodes)
        check_limits(data[RATES].num_edges, sum(size))
        if data[RATES].num_edges == 0:
            raise ValueError('The graph has no interactions to fit')
        graph, id_map = PreparedGraph(data), ids_of(data)
        recipe = self._recipe
        if recipe is None:
            model = self.name if self._given is None else self._given
            recipe = get_recipe(model).general(graph)
        trained, self.history = fit_and_refit(
            self._given,
            data,
            graph,
            recipe.replace(**self._settings),
            self.seed,
            refit,
            checkpoint,
            callback=callback,
            progress=progress,
        )
        self._service = Service(trained, Interactions.of(graph, id_map))
        if callback is not None:
            self._service.watch()
        return self

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        allow: Any = None,
        deny: Any = None,
        exclude_seen: bool = True,
        fallback: str | None = None,
    ) -> 'DataFrame':
        r"""The best items as rows of :obj:`user`, :obj:`item`, :obj:`score`
        and :obj:`rank` (from 1). A user with fewer candidates gets fewer rows.

        Args:
            users (id or list, optional): Whom to serve. (default: all)
            k (int, optional): The items per user. (default: :obj:`10`)
            allow (list, optional): The only items that may be returned.
            deny (list, optional): Items that may not.
            exclude_seen (bool, optional): Whether to leave out each user's own
                items. (default: :obj:`True`)
            fallback (str, optional): With :obj:`"popularity"`, unknown users
                get the most popular items, and unknown items are ignored.
                (default: they raise a :class:`KeyError`)
        """
        frames = Frames(self._fitted(), fallback)
        users = self.id_map.to_raw('user') if users is None else listed(users)
        query = frames.query(k, allow, deny, exclude_seen)
        lists = frames.service.top(frames.indices('user', users), query)
        return frames.lists(lists, user=id_array(users).reshape(-1))

    def recommend_for(
        self,
        items: Any,
        ratings: Any = None,
        k: int = 10,
        *,
        allow: Any = None,
        deny: Any = None,
        exclude_seen: bool = True,
        fallback: str | None = None,
    ) -> 'DataFrame':
        r""":meth:`recommend` for someone new, who has these :obj:`items`.
        Rating models need their :obj:`ratings`. With no items, it gives the
        most popular ones. The recommender does not change.
        """
        frames = Frames(self._fitted(), fallback)
        query = frames.query(k, allow, deny, exclude_seen)
        history = frames.history(items, ratings)
        return frames.lists(frames.service.top_for(*history, query))

    def predict(
        self, users: Any, items: Any, *, fallback: str | None = None
    ) -> np.ndarray:
        r"""A score, or a rating within the scale, for each user-item pair. One
        user or item goes with all of the other list. With
        :obj:`fallback="popularity"`, a pair with an unknown id gets its item's
        popularity, or from a rating model the bias baseline's rating.
        """
        frames = Frames(self._fitted(), fallback)
        return frames.service.predict(frames.pairs(users, items)).cpu().numpy()

    def add_interactions(self, data: Any) -> 'Recommender':
        r"""Serves these interactions too, with their new users and items,
        without training. A known pair takes its new rating.

        Args:
            data (HeteroData or str or DataFrame): As for :meth:`fit`.
        """
        service, data = self._fitted(), read_graph(data)
        store, served = data[RATES], service.interactions
        rating = service.checked_ratings(store.get('rating'), store.num_edges)
        id_map, pairs = joined(served, data, store.edge_index)
        extended = served.extended(id_map, pairs, rating)
        if extended.size != served.size:
            with service.server() as server:
                if not server.takes_new_nodes:
                    raise server.unsupported('add_interactions with new ids')
        self._service = service.moved_to(extended)
        return self

    def similar_items(
        self, items: Any, k: int = 10, *, allow: Any = None, deny: Any = None
    ) -> 'DataFrame':
        r"""The items most like each of :obj:`items`, as rows of :obj:`query`,
        :obj:`item`, :obj:`score` and :obj:`rank`. The score is the cosine of
        two embeddings, or a filter's response to the one item.
        """
        frames = Frames(self._fitted())
        index = frames.indices('item', items)
        with frames.service.server() as server:
            lists = server.similar(index, frames.query(k, allow, deny))
        return frames.lists(lists, query=self.id_map.to_raw('item', index))

    def explain(self, user: Any, item: Any, k: int = 10) -> 'DataFrame':
        r"""The :obj:`k` items of the user's history that add most to the score
        of :obj:`item`, as rows of :obj:`item` and :obj:`contribution`. That is
        the gradient of the score with respect to a weight on the interaction.
        """
        frames = Frames(self._fitted())
        pair = frames.one('user', user), frames.one('item', item)
        with frames.service.server() as server:
            items, shares = server.explain(*pair)
        items, repeat = items.unique(return_inverse=True)
        shares = shares.new_zeros(len(items)).index_add_(0, repeat, shares)
        shares, place = shares.topk(min(check_positive(k, 'k'), len(items)))
        rows = frames.lists((shares[None], items[place][None]))
        return rows[['item', 'score']].rename(columns={'score': 'contribution'})

    def user_embeddings(self, users: Any = None) -> 'DataFrame':
        r"""A row per user (default: all), indexed by id. Its dot product with
        a row of :meth:`item_embeddings` is the score.
        """
        with self._fitted().server() as server:
            table = server.embeddings()[0]
        return Frames(self._fitted()).table('user', table, users)

    def item_embeddings(self, items: Any = None) -> 'DataFrame':
        r"""A row per item (default: all), indexed by id."""
        with self._fitted().server() as server:
            table = server.embeddings()[1]
        return Frames(self._fitted()).table('item', table, items)

    def evaluate(
        self,
        held_out: Any,
        k: int | Sequence[int] = 20,
        metrics: Sequence[str] | None = None,
    ) -> dict[str, float]:
        r"""Scores what would be served. Unknown users get the popularity
        fallback, unknown items count as misses, and pairs that the recommender
        already has are left out.

        Args:
            held_out (HeteroData or str or DataFrame): Interactions, or a graph
                whose :obj:`edge_label_index` has them.
            k (int or list, optional): The cut-offs. (default: :obj:`20`)
            metrics (list, optional): :obj:`"rmse"`, or those of
                :func:`~torch_geometric_rec.training.ranking_metrics`.
                (default: RMSE for a rating model, otherwise recall and NDCG)
        """
        data = read_graph(held_out)
        return evaluate_held_out(self._fitted(), data, k, metrics)

    def save(self, path: PathLike) -> None:
        r"""Writes one file with the weights, the ids and **all interactions**.
        If that fails, an earlier file at :obj:`path` stays whole.
        """
        service = self._fitted()
        name = self.name if self._given is None else None
        unsaved = self._unsaved if self._recipe is None else ['recipe']
        parts = (service.model, service.interactions, self.history, unsaved)
        storage.save(
            path, storage.Saved(name, self.seed, self._settings, *parts)
        )

    @classmethod
    def load(cls, path: PathLike, model: Any = None) -> 'Recommender':
        r"""Reads what :meth:`save` wrote, onto the CPU. No code is run from it.

        Args:
            path (str or PathLike): The file.
            model (type or torch.nn.Module, optional): For a model of your own,
                its class, or an instance that was built in the same way.
        """
        saved = storage.load(path, model)
        # Not by the model, which may have no recipe but the one it was given.
        out = cls(seed=saved.seed)
        out.name = saved.name or type(saved.model).__name__
        out._given, out._unsaved = saved.blank, saved.unsaved
        out._settings, out.history = saved.settings, saved.history
        out._service = Service(saved.model, saved.interactions)
        return out

    def to(self, device: torch.device | str) -> 'Recommender':
        r"""Moves the model and its interactions."""
        service = self._fitted()
        service.model.to(device)
        self._service = service.moved_to(service.interactions.to(device))
        return self

    @property
    def model(self) -> GraphModel:
        r"""The trained model. Changes to its weights are served. Once you have
        taken it, each call compares them with a copy.
        """
        self._fitted().watch()
        return self._fitted().model

    @property
    def id_map(self) -> IdMap:
        r"""The ids and titles of all users and items."""
        return self._fitted().interactions.id_map

    def __repr__(self) -> str:
        if self._service is None:
            return f'Recommender({self.name!r})'
        users, items = self._service.interactions.size
        return f'Recommender({self.name!r}, users={users}, items={items})'

    def _fitted(self) -> Service:
        if self._service is None:
            raise RuntimeError(
                "The recommender is not fitted: call 'fit' first"
            )
        return self._service


def _check_settings(name: str, usual: Recipe, settings: dict[str, Any]) -> None:
    if usual.epochs == 0 and settings.get('epochs'):
        raise ValueError(f"'{name}' is not trained, so it takes no 'epochs'")
    arguments = inspect.signature(usual.model_class).parameters
    for key, value in settings.items():
        if key in arguments and not hasattr(usual, key):
            raise ValueError(
                f"'{key}' is an argument of the model: pass "
                f'model_args={ {key: value} }'
            )
