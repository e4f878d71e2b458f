import dataclasses
from typing import ClassVar

from torch_geometric_rec.data import PreparedGraph
from torch_geometric_rec.nn import GraphFilter

from .base import Recipe, Settings

_MAX_VECTOR_ENTRIES = 2**26


@dataclasses.dataclass(frozen=True)
class GraphFilterRecipe(Recipe):
    """No epochs: only the eigenvectors."""

    model_class = GraphFilter
    datasets: ClassVar[Settings] = {
        'yelp2018': dict(model_args={'flatness': 4, 'degree_power': 0.2}),
        'amazon-book': dict(model_args={'flatness': 10, 'degree_power': 0.0}),
    }
    presets: ClassVar[dict[str, Settings]] = {
        'gf-cf': {
            None: dict(model_args={'variant': 'gf-cf'}),
            'yelp2018': dict(model_args={'degree_power': 0.5}),
            'amazon-book': dict(model_args={'rank': 0}),
        },
    }

    epochs: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epochs > 0:
            raise ValueError('A GraphFilter is not trained, so has no epochs')

    def general(self, graph: PreparedGraph) -> Recipe:
        few, many = sorted(graph.pairs.size)
        rank = min(max(few // 50, 4), 512, _MAX_VECTOR_ENTRIES // max(many, 1))
        return self.replace(model_args={'rank': rank})

    def initialize(self, model: GraphFilter, graph: PreparedGraph) -> None:
        model.fit_vectors(graph)
