import numpy as np
import pytest

from wasserlab.io.recipe import Recipe
from wasserlab.io.store import Format, load_clouds

TOYS = Format("toys", 2)


def test_an_archive_returns_its_arrays_fields_and_recipe(tmp_path):
    recipe = Recipe.of_columns(["a", "b"])
    Format("toys", 1).save(tmp_path / "a.npz", {"t": [1.5, 2]}, recipe, n=np.int64(3))
    found = TOYS.load(tmp_path / "a.npz")
    assert (found.arrays["t"].tolist(), found.recipe) == ([1.5, 2], recipe)
    assert found.fields == {"format": "wasserlab.toys", "version": 1, "n": 3}
    with pytest.raises(TypeError, match="pickled"):
        TOYS.save(tmp_path / "b.npz", {"t": [None]})


def test_a_newer_or_another_kind_of_archive_is_named(tmp_path):
    TOYS.save(path := tmp_path / "a.npz", {"t": np.ones((5, 2))})
    with pytest.raises(ValueError, match=r"version 2, .* upgrade"):
        Format("toys", 1).load(path)
    with pytest.raises(ValueError, match="is a wasserlab toys file"):
        load_clouds(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="damaged"):
        TOYS.load(path)


def test_only_an_archive_of_the_same_kind_may_be_replaced(tmp_path):
    TOYS.save(tmp_path / "ours.npz", {})
    TOYS.reserve(tmp_path / "ours.npz")
    np.savez(tmp_path / "theirs.npz", header=[1, 2])
    for name, cause in ("theirs.npz", "not replaced"), ("a.csv", "must end"):
        with pytest.raises(ValueError, match=cause):
            TOYS.reserve(tmp_path / name)
