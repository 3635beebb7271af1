from torch import Tensor


def mean_of_valid(losses: Tensor, valid: Tensor | None) -> Tensor:
    """The mean over the valid rows, or 0 if there are none, without asking the host how many."""
    if valid is None:
        return losses.mean()
    return losses.where(valid, 0).sum() / valid.sum().clamp(min=1)
