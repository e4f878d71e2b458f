import os
import pathlib
import platform
import re
from importlib.metadata import version


def describe_machine() -> str:
    cpu_info = pathlib.Path('/proc/cpuinfo')
    text = cpu_info.read_text() if cpu_info.exists() else ''
    model = re.search(r'model name\s*: (.*)', text)
    name = model[1] if model else platform.machine()
    vectors = ' with AVX-512' if 'avx512f' in text else ''
    return (
        f'{os.cpu_count()} cores of {name}{vectors}, torch {version("torch")}, '
        f'PyG {version("torch-geometric")}'
    )
