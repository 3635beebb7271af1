from mmvi2clr.datasets.videos import Videos
from mmvi2clr.engine import video_config
from mmvi2clr.engine.video_config import drop_validation  # noqa


def use_videos(cfg, videos, val_videos, root, val_root=None):
    val_videos = val_videos and Videos(val_videos, val_root or root)
    video_config.use_videos(cfg, videos and Videos(videos, root), val_videos)


def use_list_options(cfg, options):
    for part in ('train', 'val', 'test'):
        video_config.set_video_options(cfg, part, options)
