"""The analyst's wing: the digest, its database and app, and the work behind the other commands.

Nothing here trains a model, and nothing that trains one imports from here.
"""
