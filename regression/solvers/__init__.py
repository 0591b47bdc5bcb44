"""One file a method. Each takes a `Spectrum` and finds, or samples, the precisions α and β."""
