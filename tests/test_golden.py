"""Training and embedding give the recorded numbers. `tests/golden.py` says how to record them."""

import json

import numpy as np
import pytest

from tests import golden


@pytest.mark.parametrize('ranks', golden.RANKS)
@pytest.mark.parametrize('recipe', golden.RECIPES)
def test_a_recipe_gives_its_golden_numbers(recipe, ranks, real_data, tmp_path):
    expected = json.loads(golden.FILE.read_text())[f'{recipe} on {ranks}']
    found = golden.measure(recipe, ranks, real_data.parent / 'release-2', tmp_path)
    # Other processors round differently, and Adam's first steps magnify that.
    np.testing.assert_allclose(found['loss'], expected['loss'], rtol=1e-3)
    for stream in golden.STREAMS:
        np.testing.assert_allclose(found[stream], expected[stream], atol=5e-3, rtol=5e-3)
