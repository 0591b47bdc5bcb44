"""One file a method. Each finds, or samples, the precisions and any length scales."""
