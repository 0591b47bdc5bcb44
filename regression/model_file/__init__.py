"""The model file: a NumPy .npz archive with a format version, an explicit schema and no pickle.

`schema` lists what each class stores, `tree` turns a model into JSON and arrays by that list,
`migrations` brings older formats up to date, and `archive` reads and writes the file.
"""

from regression.model_file.archive import FORMAT_VERSION, load, load_metadata, save

__all__ = ["FORMAT_VERSION", "load", "load_metadata", "save"]
