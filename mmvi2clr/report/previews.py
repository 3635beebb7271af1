"""Moving pictures for the page: strips of square frames, which CSS steps through."""

import base64
import io
import json
import math
from typing import Any

import numpy as np
from PIL import Image

from mmvi2clr.datasets.clips import ClipReader, ClipSpec, UnreadableVideo
from mmvi2clr.report.playable import playable_copies
from mmvi2clr.utils.cache import RowCache
from mmvi2clr.utils.progress import track
from mmvi2clr.video.identity import cache_key
from mmvi2clr.video.process import in_parallel

_PREVIEW = ClipSpec(clip_len=10, frame_interval=3, size=96)
_BYTES_FOR_ALL = 15_000_000  # a third more as text
_QUALITIES = (70, 50, 30, 10, 0)
TIMEOUT = 20
_MOST_FRAMES = 32
_LARGEST_SIDE = 128


def shown_videos(root: str, names: list[str], places: list[int]) -> list[dict[str, Any]]:
    """The page's `videos`: those at `places` of `names`, which come in their order of need."""
    addresses = [root + names[place] for place in places]
    pictures = previews(addresses)
    readable = [at for at, each in zip(addresses, pictures, strict=True) if 'picture' in each]
    copies = playable_copies(readable)
    return [
        {'at': place, 'name': names[place], 'copy': copies.get(address), **picture}
        for place, address, picture in zip(places, addresses, pictures, strict=True)
    ]


def previews(paths: list[str]) -> list[dict[str, Any]]:
    """For each video the middle of it as a `strip`, or else its `error`.

    They are cached, since each round of labelling shows many of the same videos.
    """
    reader = ClipReader(_PREVIEW, TIMEOUT)
    max_bytes = _BYTES_FOR_ALL // max(1, len(paths))
    keys = {path: cache_key(path) for path in paths}
    cache = RowCache('previews', {'inputs': repr(_PREVIEW)})
    cached = cache.read(list(keys.values()))
    found = {
        path: json.loads(cached[key].tobytes())
        for path, key in keys.items()
        if key in cached and len(cached[key]) * 3 / 4 <= max_bytes
    }
    missing = [path for path in keys if path not in found]
    results = in_parallel(lambda path: strip(reader.read(path, None)[0], max_bytes), missing)
    for path, result in zip(missing, track(results, 'Making previews', len(missing)), strict=True):
        if isinstance(result, UnreadableVideo):
            found[path] = {'error': result.reason}
        else:
            found[path] = result
            cache.add(keys[path], np.frombuffer(json.dumps(result).encode(), np.uint8))
    cache.flush()
    return [found[path] for path in paths]


def strip(frames: np.ndarray, max_bytes: int = 200_000) -> dict[str, Any]:
    """T square uint8 frames side by side, as `picture` (a data URL) and the number of `frames`."""
    frames = frames[:: math.ceil(len(frames) / _MOST_FRAMES)]
    side = min(frames.shape[1], _LARGEST_SIDE)
    image = Image.fromarray(np.hstack(list(frames))).resize((side * len(frames), side))
    for quality in _QUALITIES:
        encoded = io.BytesIO()
        image.save(encoded, 'webp', quality=quality, method=2)
        if encoded.tell() <= max_bytes:
            break
    text = base64.b64encode(encoded.getvalue()).decode()
    return {'picture': f'data:image/webp;base64,{text}', 'frames': len(frames)}
