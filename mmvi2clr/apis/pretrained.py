"""Old names, until their users have moved."""

# ruff: noqa: F401
import mmvi2clr.plugin
from mmvi2clr.models.pretrained import Pretrained, build_network, load_pretrained
