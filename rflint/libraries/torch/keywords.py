"""The keywords that mean the same to all of PyTorch's functions."""

# They say where a tensor lives and what type it has, which changes no shape and no reach.
EVERYWHERE = "device dtype generator layout memory_format non_blocking pin_memory requires_grad"
