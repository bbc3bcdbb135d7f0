"""The commands, one to a module.

`eyeful --help` imports them all, so a command imports NumPy, the client or the server only inside its function.
A long command is a package: its `__init__` has the options, and the modules beside that do the work.
"""
