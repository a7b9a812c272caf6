"""What a model's output passes through."""
