import shutil

import pytest

from mmvi2clr.cli import main
from mmvi2clr.demo import run
from mmvi2clr.report.history import read_history
from tests.report.pages import data_of


def test_the_demo_prints_its_scores_and_ends_with_its_report(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(run, '_TRAIN_PER_CLASS', 2)
    monkeypatch.setattr(run, '_VAL_PER_CLASS', 1)
    assert main(['demo', '--work-dir', str(tmp_path), '--epochs', '1']) == 0
    printed, scores = capsys.readouterr().out, read_history(tmp_path)['retrieval/video_R@1']
    assert f'video encoder: {scores[0]:.1f} before, {scores[1]:.1f} after' in printed
    assert printed.endswith(f'Report: {tmp_path / "report.html"}\n')
    assert data_of(tmp_path / 'report.html')['gallery']['total'] == 8


@pytest.mark.parametrize('labelled', [True, False])
def test_the_demo_samples_a_large_folder(videos, tmp_path, monkeypatch, capsys, labelled):
    monkeypatch.setattr(run, '_MOST_VIDEOS', 3)
    source = videos if labelled else shutil.copytree(videos / 'bounce', tmp_path / 'flat')
    assert (
        main(['demo', '--videos', str(source), '--work-dir', str(tmp_path), '--epochs', '1']) == 0
    )
    printed, gallery = capsys.readouterr(), data_of(tmp_path / 'report.html')['gallery']
    assert 'draws 3 of' in printed.err and ('Retrieval needs labels' in printed.out) != labelled
    assert bool(gallery['listed']['labels']) == labelled
    assert sum('picture' in video for video in gallery['videos']) == 3
