"""The model of an image whose clean form has two levels.

`learning` fits a `field.TwoLevelField` to a `sample`, and asks `kind` whether the image is a
photograph after all. `posterior` solves the field on the whole image.
"""
