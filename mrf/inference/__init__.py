"""One file a method: a model in, a `Result` out."""
