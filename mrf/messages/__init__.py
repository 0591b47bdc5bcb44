"""Sum-product messages on the sweep engine, for `mrf.belief_propagation`."""
