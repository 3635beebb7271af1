"""Old names, until their users have moved."""

# ruff: noqa: F401
from mmvi2clr.models.pretrained import Network
from mmvi2clr.models.single_encoder import SingleEncoder as PublicEncoder
from mmvi2clr.models.weights import read_weights as read_encoder
