"""Argument graphs: our network, the paper's, decoding their outputs, and scoring them."""
