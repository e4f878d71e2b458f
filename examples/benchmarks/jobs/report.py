"""Turns the jobs' figures into tables and a chart."""

import pathlib

from pages import amount, fill_speed_page, hardware, markdown, read_json

from torch_geometric_rec.plot import new_axes

from .contest import OWN_LOOP, RECIPE

HEADER = ['Measured', 'Cost', 'Step memory', 'Own loop / recipe', 'Target']
RIVALS = ('baseline', 'peer')


def values(job: dict, *kinds: str) -> dict[str, float]:
    return {
        row['name']: row['value']
        for row in job['rows']
        if row['kind'] in kinds and 'value' in row
    }


def ratio_cells(job: dict, row: dict) -> list[str]:
    """Against a rival, how many times better we are; against a floor, how
    many times its cost we take. A target holds if both interfaces meet it.
    """
    by_name = values(job, 'ours')
    ours = [by_name[name] for name in (OWN_LOOP, RECIPE) if name in by_name]
    value, target = row['value'], row.get('target')
    rival = row['kind'] in RIVALS
    if not rival and row['kind'] != 'bound':
        return ['', '']
    ratios = [value / own if rival else own / value for own in ours]
    text = ' / '.join(f'{ratio:.2f}x' for ratio in ratios)
    text += ' better' if rival else ' of it'
    if target is None:
        return [text, '']
    met = min(ratios) >= target if rival else max(ratios) <= target
    verdict = 'met' if met else 'missed'
    return [text, f'{"at least" if rival else "at most"} {target}x: {verdict}']


def floor_sums(job: dict) -> list[dict]:
    if not values(job, 'floor'):
        return []
    sums = {
        'Floor: the products': ['floor'],
        'Floor with the optimiser': ['floor', 'optimizer'],
    }
    return [
        dict(name=name, kind='bound', value=sum(values(job, *kinds).values()))
        for name, kinds in sums.items()
    ]


def lines(job: dict) -> list[list[str]]:
    out = []
    for row in job['rows'] + floor_sums(job):
        name = row['name']
        name = f'Ours: {name.lower()}' if row['kind'] == 'ours' else name
        if 'skipped' in row:
            out.append([name, 'skipped', '', row['skipped'], ''])
            continue
        peak = row.get('peak_mb') if row['kind'] in ('ours', *RIVALS) else None
        memory = '' if peak is None else amount(peak, 'MB')
        cost = amount(row['value'], job['unit'])
        out.append([name, cost, memory, *ratio_cells(job, row)])
    return out


def table(jobs: list[dict], omit: tuple[str, ...] = ()) -> str:
    rows = [
        ['' if position else job['title'], *cells]
        for job in jobs
        for position, cells in enumerate(lines(job))
    ]
    header = ['Job', *HEADER]
    keep = [at for at, name in enumerate(header) if name not in omit]
    header, *rows = ([cells[at] for at in keep] for cells in [header, *rows])
    return markdown(header, rows)


def draw(jobs: list[dict], path: pathlib.Path) -> None:
    axes = new_axes(len(jobs), size=(8, 1.7))[:, 0]
    for ax, job in zip(axes, jobs):
        ours = values(job, 'ours')
        bars = {f'Ours: {name.lower()}': ms for name, ms in ours.items()}
        bars.update(values(job, *RIVALS))
        colors = ['C0'] * len(ours) + ['0.7'] * (len(bars) - len(ours))
        drawn = ax.barh(list(bars), list(bars.values()), color=colors)
        ax.bar_label(drawn, [amount(ms) for ms in bars.values()], padding=3)
        ax.set_title(job['title'], loc='left', fontsize='medium')
        ax.set_xticks([])
        ax.margins(x=0.2)
        ax.invert_yaxis()
        ax.spines[['top', 'right', 'bottom']].set_visible(False)
    path.parent.mkdir(exist_ok=True)
    axes[0].figure.savefig(path, dpi=110)


def render(folder: pathlib.Path) -> None:
    jobs = list(read_json(folder / 'speed.json').values())
    timed, sized = ([j for j in jobs if j['unit'] == u] for u in ('ms', 'MB'))
    parts = {'machine': hardware(jobs)} if jobs else {}
    if timed:
        draw(timed, folder / 'pictures' / 'speed.png')
        parts['chart'] = '![The time of each job](pictures/speed.png)'
        parts['jobs'] = table(timed)
    if sized:
        memory = table(sized, omit=('Step memory',))
        parts['memory'] = memory.replace('Own loop / recipe', 'Ratio')
    if parts:
        fill_speed_page(folder, parts)
