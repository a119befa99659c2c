"""One module or folder for each source. The catalogue registers the `STATEMENTS` of each one here.

To add a paper to qdepth itself, put a module with a dictionary `STATEMENTS` here, as `quoted.py` is.
"""
