"""The learners: a batch of events and the stored state in, one atomic commit out.

A learner is good for as long as its commits succeed. After any exception, make a new one: it starts from the
store, where the partition's checkpoint says which events have been learned.
"""
