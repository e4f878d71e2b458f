from typing import Any


def new_axes(
    rows: int = 1, cols: int = 1, size: tuple[float, float] = (5.0, 3.8)
) -> Any:
    r"""A :obj:`[rows, cols]` array of Matplotlib axes of :obj:`size` inches
    each, on a figure that needs no display.
    """
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ImportError(
            'Plots need Matplotlib: pip install matplotlib'
        ) from error
    figure = Figure((size[0] * cols, size[1] * rows), layout='constrained')
    return figure.subplots(rows, cols, squeeze=False)
