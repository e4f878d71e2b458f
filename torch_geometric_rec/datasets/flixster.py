from .download import RawFile
from .monti_split import URL, MontiSplit


class Flixster(MontiSplit):
    r"""Movie ratings from Flixster, in the subset and split of Monti, Bronstein
    and Bresson, "Geometric Matrix Completion with Recurrent Multi-Graph Neural
    Networks" (NeurIPS 2017).

    =====  =====  ================  ============  =============
    Users  Items  Training ratings  Test ratings  Levels
    =====  =====  ================  ============  =============
    3,000  3,000  23,556            2,617         10 (0.5 to 5)
    =====  =====  ================  ============  =============

    No licence is stated for the data. Credit: Monti et al.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        side_graphs (bool, optional): Whether to add the graphs
            :obj:`('user', 'similar_to', 'user')` (59,354 edges) and
            :obj:`('item', 'similar_to', 'item')` (50,918 edges).
            (default: :obj:`False`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'flixster'
    files = (
        RawFile(
            f'{URL}/{folder}/training_test_dataset.mat',
            '8b07e0387edfe7ffdccead2826bb3844ddbd9e6a8ccba264ce81a3b59b273197',
        ),
    )
    side_matrices = {'user': 'W_users', 'item': 'W_movies'}
