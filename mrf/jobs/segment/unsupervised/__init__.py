"""With no hints: `start` guesses labels, `classes` refines them, and `job` runs both."""
