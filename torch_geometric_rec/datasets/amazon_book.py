from .download import RawFile
from .ngcf_split import URL, NGCFSplit


class AmazonBook(NGCFSplit):
    r"""Reviews of books on Amazon, in the split of Wang et al., "Neural Graph
    Collaborative Filtering" (SIGIR 2019). Four users have no test item. The
    feedback is implicit, and the raw ids are strings.

    ======  ======  ==============  ==========
    Users   Items   Training pairs  Test pairs
    ======  ======  ==============  ==========
    52,643  91,599  2,380,730       603,378
    ======  ======  ==============  ==========

    No licence is stated for the split; the terms of the Amazon reviews apply.
    Credit: He and McAuley (2016) for the data, Wang et al. for the split.

    Args:
        root (str): The folder to keep datasets in. They can share it.
        transform (callable, optional): Applied to the graph on every access.
            (default: :obj:`None`)
        pre_transform (callable, optional): Applied before the graph is
            cached. (default: :obj:`None`)
        force_reload (bool, optional): Whether to rebuild the cached graph.
            (default: :obj:`False`)
    """

    folder = 'amazon-book'
    files = (
        RawFile(
            f'{URL}/{folder}/train.txt',
            git_blob='6ef55159c5f1fd7f6d86eb9ff290d0cc2854ac99',
        ),
        RawFile(
            f'{URL}/{folder}/test.txt',
            '6250754994dd953b91b48dccdd77a73f318e0634b4757c2abfcc9d33a54ab0f5',
        ),
        RawFile(
            f'{URL}/{folder}/user_list.txt',
            'b59cc7e4a1826e1eb313c4f0557bdafbb70661346d9c93911b97fe0e9fbd7078',
        ),
        RawFile(
            f'{URL}/{folder}/item_list.txt',
            '8eee6caf6e666d95fc24ca8e0ec089ee90b1b2d1dc17933726359a6b3ecd62cb',
        ),
    )
