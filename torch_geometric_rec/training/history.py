import dataclasses

from torch_geometric_rec.nn.models.base import GraphModel

from .recipes import Recipe

Record = dict[str, float]


@dataclasses.dataclass
class History:
    r"""What :func:`fit` saw.

    Attributes:
        records (list): Per epoch, its :obj:`"epoch"`, mean :obj:`"loss"`, the
            :obj:`"seconds"` so far and any validation metrics.
        best_epoch (int): The epoch whose weights the model now has.
        pretrained (torch.nn.Module, optional): The model that gave a warm
            start.
        recipe (Recipe, optional): The recipe that follows the same schedule up
            to :obj:`best_epoch`, warm start included, without validation.
    """

    records: list[Record] = dataclasses.field(default_factory=list)
    best_epoch: int = 0
    pretrained: GraphModel | None = None
    recipe: Recipe | None = None

    @property
    def best(self) -> Record:
        r"""The record of :obj:`best_epoch`, or nothing if no epoch ran."""
        return self.records[self.best_epoch - 1] if self.records else {}
