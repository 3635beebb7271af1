"""The Python API of `mmvi2clr lists`."""

from pathlib import Path

from mmvi2clr.apis.outputs import Outputs
from mmvi2clr.collection.published import classes_in_order, found_in, read_published
from mmvi2clr.lists.writing import write_lines, write_list


def lists(
    dataset: str,
    annotations: str | Path,
    output: str | Path,
    *,
    split: int = 1,
    videos: str | Path | None = None,
    classes: str | Path | None = None,
) -> dict[Path, int]:
    """Turns a data set's published annotations into MMAction2 lists and `classes.txt`.

    Args:
        dataset: 'ucf101', 'hmdb51' or 'kinetics'.
        annotations: Their folder, or one Kinetics CSV.
        output: The folder for the lists.
        split: 1, 2 or 3, of UCF101 or HMDB51.
        videos: A folder in which each video is looked for. Those not there are left out.
        classes: A file with the class names in order, one on each line.

    Returns:
        The number of videos in each list that was written.
    """
    annotations, output = Path(annotations), Path(output)
    parts = read_published(dataset, annotations, split)
    names = classes_in_order(dataset, parts, annotations, Path(classes) if classes else None)
    numbers = {name: str(number) for number, name in enumerate(names)}
    files = {part: output / f'{part}.txt' for part in parts}
    class_file = output / 'classes.txt'
    # Kinetics' parts are converted one by one, and all but the first may be given its classes.
    writes_classes = names and not (classes and Path(classes).resolve() == class_file.resolve())
    wanted = [*files.values(), class_file if writes_classes else None]
    with Outputs('lists', wanted, inputs=[annotations, classes]) as outputs:
        if videos:
            parts = found_in(parts, Path(videos))
        for part, entries in parts.items():
            rows = ((address, numbers.get(label, '')) for address, label in entries)
            write_list(outputs.draft(files[part]), rows)
        if writes_classes:
            write_lines(outputs.draft(class_file), names)
    return {files[part]: len(entries) for part, entries in parts.items()}
