"""Every table in the store, by its owner: its key, its rows, and whether it holds facts or learned state.

Facts are what callers and folders have told the library, and are never lost. Learned state can be rebuilt
from them. Each row has one writer: the learner of its partition.
"""
