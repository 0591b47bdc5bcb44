"""What several methods share: dispatch, traces and callbacks, convergence, and Markov chains."""
