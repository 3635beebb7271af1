"""Until its users import from the new place."""

from mmvi2clr.config.cfg_options import apply_options  # noqa: F401
