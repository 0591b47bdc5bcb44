"""The formats. The reader calls a module's ``read``, and the writer its ``write``."""
