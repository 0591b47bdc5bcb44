"""How the target scatters about the function. Each model of it becomes a weight for each row."""
