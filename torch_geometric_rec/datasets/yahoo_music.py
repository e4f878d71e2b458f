from .download import RawFile
from .monti_split import URL, MontiSplit


class YahooMusic(MontiSplit):
    r"""Track ratings from Yahoo! Music, in the subset and split of Monti,
    Bronstein and Bresson, "Geometric Matrix Completion with Recurrent
    Multi-Graph Neural Networks" (NeurIPS 2017). Two of the rating levels occur
    only in the test set.

    =====  =====  ================  ============  =============
    Users  Items  Training ratings  Test ratings  Levels
    =====  =====  ================  ============  =============
    3,000  3,000  4,802             533           71 (1 to 100)
    =====  =====  ================  ============  =============

    No licence is stated for the data. Credit: Monti et al.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        side_graphs (bool, optional): Whether to add the graph
            :obj:`('item', 'similar_to', 'item')` (56,890 edges).
            (default: :obj:`False`)
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'yahoo_music'
    files = (
        RawFile(
            f'{URL}/{folder}/training_test_dataset.mat',
            '56a80de836537544d0d6ba36fc59937dfe87f738ac5e2a701cc8226faf4f31ec',
        ),
    )
    side_matrices = {'item': 'W_tracks'}
