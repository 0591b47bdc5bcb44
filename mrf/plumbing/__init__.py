"""What both packages ask of the process: files, BLAS threads, figures and a command's signals.

Nothing here imports the rest of `mrf`, so `regression` can use it without loading Numba.
"""
