"""Writing the pages."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mmvi2clr import __version__
from mmvi2clr.files import atomic_write, check_writable
from mmvi2clr.report.gallery import Collection, gallery_data
from mmvi2clr.report.previews import training_views
from mmvi2clr.report.verdict import Verdict, judge
from mmvi2clr.report.work_dir import Run, read_run
from mmvi2clr.run_folder import files_of_run

_ASSETS = Path(__file__).with_name('assets')
_TRAINING_VIEWS = 6
_MAX_SKIPPED = 500


def write_report(
    work_dir: Path, output: Path, videos: str | None = None, video_root: str | None = None
) -> Verdict:
    run = read_run(work_dir, videos, video_root)
    check_writable(output, _inputs(work_dir, run, videos))
    max_epochs = (run.config.get('train_cfg') or {}).get('max_epochs')
    verdict = judge(run.history, max_epochs)
    gallery = run.collection and gallery_data(run.collection)
    series = {
        name: [[epoch, round(value, 5)] for epoch, value in values.items() if math.isfinite(value)]
        for name, values in run.history.series.items()
    }
    data = {
        'gallery': gallery,
        'series': series,
        'warmup': run.history.warmup,
        'fed': _fed(run, gallery['videos']) if gallery else [],
    }
    context = {'run': run, 'verdict': verdict, 'max_epochs': max_epochs}
    _write('report.html', output, work_dir.resolve().name, data, run.skipped, **context)
    return verdict


def write_gallery(
    collection: Collection, output: Path, skipped: dict[str, str], k: int | None
) -> None:
    """With `k`, the coarsest partition is the one of exactly that many clusters."""
    data = {'gallery': {**gallery_data(collection), 'k': k}}
    _write('base.html', output, Path(collection.root).name or 'Videos', data, skipped)


def _inputs(work_dir: Path, run: Run, videos: str | None) -> Iterator[str | Path | None]:
    for path in files_of_run(work_dir):
        yield from path.rglob('*') if path.is_dir() else [path] * (path.name != 'report.html')
    yield videos
    yield run.config.get('train_dataloader', {}).get('dataset', {}).get('ann_file')
    if run.collection:
        yield from map(run.collection.path, range(len(run.collection.names)))


def _fed(run: Run, shown: list[dict[str, Any]]) -> list[dict[str, Any]]:
    readable = [number for number, video in enumerate(shown) if 'picture' in video]
    if not (run.config and run.collection and readable):
        return []
    numbers = readable[:: max(1, len(readable) // _TRAINING_VIEWS)][:_TRAINING_VIEWS]
    paths = [run.collection.path(shown[n]['row']) for n in numbers]
    views = zip(numbers, training_views(paths, run.config), strict=True)
    return [{'video': number, 'views': list(each.items())} for number, each in views if each]


def _write(
    template: str, output: Path, title: str, data: dict, skipped: dict[str, str], **context: Any
) -> None:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS), autoescape=True, undefined=StrictUndefined
    )
    environment.globals['asset'] = lambda name: Markup((_ASSETS / name).read_text('utf-8'))
    environment.filters['thousands'] = '{:,}'.format
    page = environment.get_template(template).render(
        title=title,
        data=data,
        gallery=data['gallery'],
        skipped=list(skipped.items())[:_MAX_SKIPPED],
        num_skipped=len(skipped),
        version=__version__,
        **context,
    )
    with atomic_write(output) as file:
        file.write(page.encode(errors='replace'))  # a file name need not be valid UTF-8
