"""What the loader says of a model that is not there."""

import pytest

from bert.errors import ModelError, NoSuchFolderError
from claimbert import ClaimDetector


def test_a_missing_folder_is_answered_with_how_to_train_one(tmp_path):
    with pytest.raises(NoSuchFolderError, match="gone: no such folder; train one with"):
        ClaimDetector.load(tmp_path / "gone")


def test_another_fault_keeps_its_own_advice(tmp_path):
    (file := tmp_path / "model.safetensors").touch()
    with pytest.raises(ModelError, match="is a file; name the folder"):
        ClaimDetector.load(file)
