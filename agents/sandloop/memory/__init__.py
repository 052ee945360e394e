"""What agents remember from one process to the next.

protocol            what a vector store is, in AutoGen's terms
store               that, built on a few steps which sqlite and mongodb each supply
embedding           text as vectors
teachability        memos that an agent keeps in a store
"""
