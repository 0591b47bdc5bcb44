"""With no hints: `draft` learns the field of `classes` from a `start`, and `job` solves it."""
