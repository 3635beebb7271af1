"""Laying a list of labels over embeddings."""

import logging

import numpy as np

from mmvi2clr.features.embeddings import Embeddings
from mmvi2clr.features.stored import RowFinder
from mmvi2clr.lists.video_list import VideoList
from mmvi2clr.utils.errors import InputError
from mmvi2clr.video.segments import Segment

logger = logging.getLogger('mmvi2clr')


def labels_for(embeddings: Embeddings, labels: VideoList | None) -> list[str]:
    """For each row, the label of the listed segment that holds its middle, or ''."""
    entries = labelling_entries(embeddings, labels)
    names = labels.label_names() if labels else []
    return ['' if entry < 0 else names[entry] for entry in entries.tolist()]


def labelling_entries(embeddings: Embeddings, labels: VideoList | None) -> np.ndarray:
    """For each row, the place in the list of the entry that gives it its label, or -1."""
    entries = np.full(len(embeddings.paths), -1)
    if not labels:
        return entries
    names = labels.label_names()
    segments = {at: Segment.at(labels.address(at)) for at, name in enumerate(names) if name}
    finder = RowFinder(embeddings)
    unused = []
    # A shorter segment says more than a longer one, and a row's own label says most.
    for entry in sorted(segments, key=lambda at: segments[at].start - segments[at].end):
        rows = finder.centred_in(segments[entry])
        entries[rows] = entry
        if not rows and not finder.exactly(segments[entry]):
            unused.append(segments[entry].address)
    for entry, segment in segments.items():
        entries[finder.exactly(segment)] = entry
    if unused:
        message = f'{len(unused)} labelled videos have no features, such as {unused[0]}.'
        if (entries < 0).all():
            raise InputError(f'{message} Embed them too, with --window if they are segments.')
        logger.warning(message)
    return entries


def labelled_addresses(labels: VideoList) -> list[str]:
    """Those of the list's videos that have a label. Too few classes are refused before any work."""
    names = labels.label_names()
    classes = set(names) - {''}
    if len(classes) < 2:
        found = f'only the class {classes.pop()}' if classes else 'no labels'
        raise InputError(f'{labels.origin}: has {found}. Label videos of two or more classes.')
    addresses = (address for address, name in zip(labels.addresses(), names, strict=True) if name)
    return list(dict.fromkeys(addresses))
