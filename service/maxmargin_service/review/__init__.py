"""What a reviewer reads of a model: its columns' effects, and its card."""
