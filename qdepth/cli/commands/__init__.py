"""One module per command, named for it, with a function `command`.

`qdepth --help` imports them all, so each imports its heavy libraries inside the function.
"""
