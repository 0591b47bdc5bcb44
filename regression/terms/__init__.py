"""From a table and a formula to the columns of an additive model. One file a kind of term."""
