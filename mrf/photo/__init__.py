"""The continuous-tone model: a field whose cliques are overlapping patches.

`field` cuts an image into tiles and sets of channels. `channel_set` takes each through `noise`,
which evens the noise out, and `filters`, which removes it. Both are built on `kernels`.
"""
