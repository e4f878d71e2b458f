import dataclasses
import functools
import hashlib
import http.server
import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import pytest
import torch
import torch_geometric.transforms as T

from torch_geometric_rec.data import RATES
from torch_geometric_rec.datasets import DownloadError
from torch_geometric_rec.datasets.download import MIRROR_VARIABLE, RawFile
from torch_geometric_rec.datasets.ngcf_split import NGCFSplit

CONTENTS = {
    'train.txt': b'0 1 2\n1 \n',
    'test.txt': b'0 \n1 0\n',
    'user_list.txt': b'org_id remap_id\n007 0\n-x 1\n',
    'item_list.txt': b'org_id remap_id\nNA 0\n7 1\n07 2\n',
}
URL = 'http://127.0.0.1:1/public'
HTML = b'<html><body>Please log in</body></html>'

needs_fork = pytest.mark.skipif(not hasattr(os, 'fork'), reason='needs fork')


class Tiny(NGCFSplit):
    folder = 'tiny'
    files = [
        RawFile(f'{URL}/{name}', hashlib.sha256(content).hexdigest())
        for name, content in CONTENTS.items()
    ]


class Handler(http.server.SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        outputfile.write(source.read(self.server.num_bytes_sent))

    def log_message(self, *args):
        pass


@pytest.fixture
def root(tmp_path):
    return tmp_path / 'root'


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The dataset's folder on a mirror that is itself a folder."""
    folder = tmp_path / 'mirror' / 'tiny'
    folder.mkdir(parents=True)
    for name, content in CONTENTS.items():
        (folder / name).write_bytes(content)
    monkeypatch.setenv(MIRROR_VARIABLE, str(folder.parent))
    return folder


@pytest.fixture
def server(served, monkeypatch):
    handler = functools.partial(Handler, directory=served.parent)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        server.num_bytes_sent = -1
        server.url = f'http://127.0.0.1:{server.server_port}/'
        monkeypatch.setenv(MIRROR_VARIABLE, server.url)
        monkeypatch.setenv('no_proxy', '127.0.0.1')
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(params=['folder', 'server'])
def any_mirror(request):
    if request.param == 'server':
        request.getfixturevalue('server')


def assert_tiny(dataset):
    data = dataset[0]
    assert data[RATES].size() == (2, 3)  # The second user has no items.
    assert data[RATES].edge_index.tolist() == [[0, 0], [1, 2]]
    assert data[RATES].edge_label_index.tolist() == [[1], [0]]
    assert data[RATES].edge_label.tolist() == [1]
    assert data.id_map.to_raw('user').tolist() == ['007', '-x']
    assert data.id_map.to_raw('item').tolist() == ['NA', '7', '07']


def test_fetch(root, any_mirror):
    dataset = Tiny(root)
    assert_tiny(dataset)
    assert sorted(os.listdir(dataset.raw_dir)) == sorted(CONTENTS)


def test_without_a_mirror_the_url_is_used(root, server, monkeypatch, capsys):
    files = [
        dataclasses.replace(file, url=f'{server.url}tiny/{file.name}')
        for file in Tiny.files
    ]
    monkeypatch.setattr(Tiny, 'files', files)
    monkeypatch.delenv(MIRROR_VARIABLE)
    assert_tiny(Tiny(root))
    assert '100%' in capsys.readouterr().err


@pytest.mark.parametrize('content', [None, b'', b'0 1', b'0 2 1\n1 \n', HTML])
def test_broken_download(root, served, any_mirror, content):
    path = served / 'train.txt'
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(DownloadError) as error:
        Tiny(root)
    raw_dir = root / 'tiny' / 'raw'
    for part in (f'{URL}/train.txt', str(raw_dir), MIRROR_VARIABLE):
        assert part in str(error.value)
    assert os.listdir(raw_dir) == []

    path.write_bytes(CONTENTS['train.txt'])
    assert_tiny(Tiny(root))


def test_connection_closed_early(root, server):
    server.num_bytes_sent = 3
    with pytest.raises(DownloadError, match=f'{server.url}tiny/train.txt'):
        Tiny(root)
    assert os.listdir(root / 'tiny' / 'raw') == []
    server.num_bytes_sent = -1
    assert_tiny(Tiny(root))


def test_files_put_there_by_hand(root, served):
    (root / 'tiny').mkdir(parents=True)
    path = served.rename(root / 'tiny' / 'raw') / 'test.txt'
    path.write_bytes(HTML)
    with pytest.raises(DownloadError, match='Cannot use .*test.txt.*Delete it'):
        Tiny(root)
    assert path.read_bytes() == HTML
    path.write_bytes(CONTENTS['test.txt'])
    assert_tiny(Tiny(root))


def test_git_blob(tmp_path):
    # What `echo hello | git hash-object --stdin` prints.
    file = RawFile(URL, git_blob='ce013625030ba8dba906f756967f9e9ca394464a')
    path = tmp_path / 'file'
    path.write_bytes(b'hello\n')
    file.verify(path)
    path.write_bytes(b'hallo\n')
    with pytest.raises(ValueError, match='not ce0136'):
        file.verify(path)


def test_cache_is_enough_until_force_reload(root, served):
    for path in Tiny(root).raw_paths:
        os.remove(path)
    (served / 'test.txt').unlink()
    assert_tiny(Tiny(root))
    with pytest.raises(DownloadError, match='test.txt'):
        Tiny(root, force_reload=True)
    assert_tiny(Tiny(root))


def test_pre_transform_is_part_of_the_key(root, monkeypatch):
    def first(pre_transform):
        return Tiny(root, pre_transform=pre_transform)[0]['user'].x[0].item()

    def constant(value):
        return lambda data: T.Constant(value)(data)

    assert [first(constant(1.0)), first(constant(2.0))] == [1, 2]
    assert [first(T.Constant(3.0)), first(T.Constant(4.0))] == [3, 4]
    assert 'x' not in Tiny(root)[0]['user']
    with pytest.raises(TypeError, match="one graph .got 'tuple'"):
        first(lambda data: (data, data))
    monkeypatch.delattr(NGCFSplit, 'read')  # From here on, only caches work.
    assert first(T.Constant(3.0)) == 3


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize('damage', ['code', 'cut', 'empty'])
def test_bad_cache_is_refused(root, damage):
    path = Path(Tiny(root).processed_paths[0])
    if damage == 'code':
        torch.save(Payload(root / 'ran'), path)
    else:
        path.write_bytes(path.read_bytes()[: 500 if damage == 'cut' else 0])
    with pytest.raises(OSError, match='force_reload=True'):
        Tiny(root)
    assert not (root / 'ran').exists()
    assert_tiny(Tiny(root, force_reload=True))


def exit_codes(target, count):
    context = multiprocessing.get_context('fork')
    processes = [context.Process(target=target) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    return [process.exitcode for process in processes]


@needs_fork
def test_processes_share_one_root(root):
    class Slow(Tiny):
        def read(self):
            with open(root / 'reads', 'a') as file:
                file.write('x')
            time.sleep(0.3)
            return super().read()

    assert exit_codes(lambda: assert_tiny(Slow(root)), 3) == [0, 0, 0]
    assert (root / 'reads').read_text() == 'x'


@needs_fork
def test_kill_while_writing_the_cache(root):
    def save_half(value, path):
        Path(path).write_bytes(b'PK')
        os.kill(os.getpid(), signal.SIGKILL)

    def open_and_die():
        torch.save = save_half
        Tiny(root)

    assert exit_codes(open_and_die, 1) == [-signal.SIGKILL]
    assert_tiny(Tiny(root))
    assert list(root.rglob('*.partial')) == []
