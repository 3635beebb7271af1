"""The hooks that the configs name."""
