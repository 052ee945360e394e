"""Answering from documents.

config              `retrieve_config`, checked
sources, indexing   keeping a collection in step with `docs_path`
agents, citing      the chat: passages go out with the question, and sources with the answer
"""
