"""Writes the small data sets of tests/training_lib.sh into the current folder."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)


def save(name: str, x: np.ndarray, y: np.ndarray | None = None) -> None:
    """The first quarter is the test split."""
    Path(name).mkdir()
    for letter, array in (("x", x), ("y", y)):
        if array is not None:
            np.save(f"{name}/{letter}_test.npy", array[: len(x) // 4])
            np.save(f"{name}/{letter}_train.npy", array[len(x) // 4 :])


def noisy(pictures: np.ndarray) -> np.ndarray:
    return (pictures * 150 + rng.integers(0, 100, pictures.shape)).astype(np.uint8)


# Three classes: a flat bar, an upright bar and a square, anywhere in the picture.
labels = rng.integers(0, 3, 1600)
shapes = np.zeros((len(labels), 12, 12), np.uint8)
for shape, label in zip(shapes, labels):
    height, width = ((2, 7), (7, 2), (4, 4))[label]
    top, left = rng.integers(1, 12 - height), rng.integers(1, 12 - width)
    shape[top : top + height, left : left + width] = 1
pictures = noisy(shapes)
save("shapes", pictures, labels)
save("relabelled", pictures, np.roll(labels, 1))
save("unlabelled", pictures)
save("squares", pictures, (labels == 2).astype(np.int64))
save("masks", pictures, 255 - 255 * shapes)

# The same samples, as people save them.
test, train = slice(400), slice(400, None)
one_hot = np.eye(3, dtype=np.float32)[labels]
np.savez("keras.npz", x_test=pictures[test, :, :, None], y_test=one_hot[test])
np.savez("keras_train.npz", x=pictures[train, :, :, None], y=one_hot[train])
np.savez_compressed(
    "fortran.npz",
    x_train=np.asfortranarray(pictures[train, None] / 255),
    y_train=labels[train],
    x_val=np.asfortranarray(pictures[test, None] / 255),
    y_val=np.asfortranarray(one_hot[test].astype(bool)),
)
np.savez("bright.npz", x=pictures.astype(np.float32), y=np.roll(labels, 1))
# 100 of the test samples, and 50 of the training samples.
np.savez("overlap.npz", x=pictures[300:450], y=labels[300:450])

points = rng.normal(size=(1600, 24)).astype(np.float32)
save("lines", points, points @ rng.normal(size=(24, 2)).astype(np.float32) / 5)

# For a model that gives its input: every error is 0.5, and the targets run from 0.5 to 5.5.
steps = np.tile(np.array([[0, 5]], np.float32), (8, 1))
save("offset", steps, steps + 0.5)
