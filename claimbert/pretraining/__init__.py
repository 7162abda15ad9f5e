"""Learning from unlabelled text: the corpus on disk, masking, sentence pairs, and their loss."""
