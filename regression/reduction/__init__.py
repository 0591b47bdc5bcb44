"""A table reduced once: rows → `Summary` → `Design` → the `Spectrum` and its `Axes`."""
