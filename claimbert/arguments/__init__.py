"""Argument graphs: our network, the paper's, and decoding their outputs."""
