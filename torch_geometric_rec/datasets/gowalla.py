from .download import RawFile
from .ngcf_split import URL, NGCFSplit


class Gowalla(NGCFSplit):
    r"""Check-ins at places on Gowalla, in the split of Wang et al., "Neural
    Graph Collaborative Filtering" (SIGIR 2019). The feedback is implicit, and
    the raw ids are strings.

    ======  ======  ==============  ==========
    Users   Items   Training pairs  Test pairs
    ======  ======  ==============  ==========
    29,858  40,981  810,128         217,242
    ======  ======  ==============  ==========

    No licence is stated for the split; the terms of SNAP's Gowalla check-ins
    apply. Credit: Cho et al. (2011) for the data, Wang et al. for the split.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'gowalla'
    files = (
        RawFile(
            f'{URL}/{folder}/train.txt',
            '7244696fdeb23911319cf7b689f2e15a3c4c92549c873a5677b44e3f13cc3e62',
        ),
        RawFile(
            f'{URL}/{folder}/test.txt',
            '099a2a73924e4b754dc6efd730d764f492321b53c38eb93298850c83acf57be3',
        ),
        RawFile(
            f'{URL}/{folder}/user_list.txt',
            '5344c4d0deef610e1f148f23ad216a0db03b36f88834cd39a06786a672c5f5a1',
        ),
        RawFile(
            f'{URL}/{folder}/item_list.txt',
            '6b186f92890cc3f0c15a6dae5d6285f125a302bb8c5ea0cd9a16cf9c16347139',
        ),
    )
