from mmvi2clr.engine import data_parallel
from mmvi2clr.engine.checkpoints import RESUME_SCHEME, loaded_file  # noqa
from mmvi2clr.engine.data_parallel import unwrap  # noqa


def share_buffers(runner):
    data_parallel.share_buffers(runner.model)
