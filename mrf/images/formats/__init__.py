"""One module a family of formats, each with ``read(path)`` and ``write(file, picture, suffix)``."""
