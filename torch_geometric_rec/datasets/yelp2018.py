from .download import RawFile
from .ngcf_split import URL, NGCFSplit


class Yelp2018(NGCFSplit):
    r"""Reviews of businesses on Yelp, in the revised split of He et al.,
    "LightGCN" (SIGIR 2020). The feedback is implicit, and the raw ids are
    strings.

    ======  ======  ==============  ==========
    Users   Items   Training pairs  Test pairs
    ======  ======  ==============  ==========
    31,668  38,048  1,237,259       324,147
    ======  ======  ==============  ==========

    No licence is stated for the split; the Yelp dataset's own agreement
    applies. Credit: Yelp for the data, Wang et al. (NGCF, SIGIR 2019) and He et
    al. for the split.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'yelp2018'
    files = (
        RawFile(
            f'{URL}/{folder}/train.txt',
            '1e9568725a9e833d0ac3bae01c94cd95367f73b3bb6104fd26b5f65ea5054093',
        ),
        RawFile(
            f'{URL}/{folder}/test.txt',
            '9cd9b37926cd1447a06625ffa7914527573fb097c10cb0bbdb1d1b8ded3742fe',
        ),
        RawFile(
            f'{URL}/{folder}/user_list.txt',
            '4931519d8b3c40d71a34cc386c3287b6d63c1be9a82edd7ee6bfad765e640778',
        ),
        RawFile(
            f'{URL}/{folder}/item_list.txt',
            '1091bc824b60561906df552f2f7cb3ec61767b1e46fd4386b44400ae49712007',
        ),
    )
