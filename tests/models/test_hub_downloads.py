"""When the Hub is asked, against a stand-in for it."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import huggingface_hub
import pytest

from mmvi2clr.models import hub
from mmvi2clr.utils.errors import InputError

COMMITS = {'main': '1' * 40, 'v2': '2' * 40}


class StandIn:
    def __init__(self, model, cache):
        self.model, self.home = model, cache / 'models--a--b'
        self.questions, self.downloads, self.error = [], 0, None

    def put(self, revision):
        folder = self.home / 'snapshots' / COMMITS[revision]
        shutil.copytree(self.model, folder, dirs_exist_ok=True)
        (self.home / 'refs').mkdir(exist_ok=True)
        (self.home / 'refs' / revision).write_text(folder.name)
        return folder

    def model_info(self, name, revision, timeout):
        self.questions.append(timeout)
        if self.error:
            raise self.error

    def snapshot_download(self, name, revision, local_files_only, **options):
        if local_files_only:
            return huggingface_hub.snapshot_download(
                name, revision=revision, local_files_only=True, **options
            )
        time.sleep(0.1)
        self.downloads += 1
        return self.put(revision or 'main')


@pytest.fixture
def server(teacher, tmp_path, monkeypatch):
    stand_in = StandIn(teacher, tmp_path)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path))
    monkeypatch.setattr(hub, 'HfApi', lambda: stand_in)
    monkeypatch.setattr(hub, 'snapshot_download', stand_in.snapshot_download)
    return stand_in


def test_the_ranks_of_a_machine_ask_once_with_a_time_out_and_never_again(server):
    with ThreadPoolExecutor(4) as ranks:
        folders = set(ranks.map(hub.model_folder, ['hf-hub:a/b'] * 4))
    assert folders == {hub.model_folder('hf-hub:a/b')}
    assert server.downloads == 1 and len(server.questions) == 1 and server.questions[0] <= 30


@pytest.mark.parametrize('lost', ['model.safetensors', 'preprocessor_config.json'])
def test_a_partial_copy_is_completed(server, lost):
    (server.put('main') / lost).unlink()
    assert (hub.model_folder('hf-hub:a/b') / lost).exists()


def test_weights_without_a_processor_are_used_when_the_hub_fails(server):
    (server.put('main') / 'preprocessor_config.json').unlink()
    server.error = TimeoutError()
    assert hub.model_folder('hf-hub:a/b').name == COMMITS['main']


@pytest.mark.parametrize('name,revision', [('hf-hub:a/b', 'main'), ('hf-hub:a/b@v2', 'v2')])
def test_the_revision_that_was_used_is_recorded(server, name, revision):
    parts = {'image_backbone': {'type': 'HubEncoder'}, 'data_preprocessor': {}}
    recorded = hub.published_settings(parts, None, name)['image_weights']
    assert recorded == f'hf-hub:a/b@{COMMITS[revision]}'
    assert hub.model_folder(recorded).name == COMMITS[revision] and server.downloads == 1


def test_a_gated_model_says_so(server):
    server.error = huggingface_hub.errors.GatedRepoError('403', response=Mock(headers={}))
    with pytest.raises(InputError, match='hf-hub:a/b: is gated.*hf auth login'):
        hub.model_folder('hf-hub:a/b')
