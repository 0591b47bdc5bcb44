"""The trained field. `field` is the model, and `reader` runs `network` over an image."""
