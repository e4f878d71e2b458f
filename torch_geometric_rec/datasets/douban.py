from .download import RawFile
from .monti_split import URL, MontiSplit


class Douban(MontiSplit):
    r"""Movie ratings from Douban, in the subset and split of Monti, Bronstein
    and Bresson, "Geometric Matrix Completion with Recurrent Multi-Graph Neural
    Networks" (NeurIPS 2017).

    =====  =====  ================  ============  ==========
    Users  Items  Training ratings  Test ratings  Levels
    =====  =====  ================  ============  ==========
    3,000  3,000  123,202           13,689        5 (1 to 5)
    =====  =====  ================  ============  ==========

    No licence is stated for the data. Credit: Monti et al.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        side_graphs (bool, optional): Whether to add the graph
            :obj:`('user', 'similar_to', 'user')` (2,690 edges).
            (default: :obj:`False`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'douban'
    files = (
        RawFile(
            f'{URL}/{folder}/training_test_dataset.mat',
            '1f4476321cbfe0f606e7e35d0695ca15447a1b0b2c811df130109b6cb9a067ae',
        ),
    )
    side_matrices = {'user': 'W_users'}
