import gzip
import subprocess
import sys

import numpy as np

from tests.service.harness import PATIENCE_S, ROOT


def bright_rows(count, seed):
    """Noisy images whose label is the row that is brightest."""
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=count, dtype=np.uint8)
    images = random.integers(60, size=(count, 4, 4), dtype=np.uint8)
    images[np.arange(count), labels] += 190
    return images, labels


def write_idx(path, array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    path.write_bytes(gzip.compress(header + array.tobytes()))


def run_images(service, *arguments):
    command = [sys.executable, ROOT / "examples/images.py", "--url", str(service.base_url)]
    return subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=PATIENCE_S
    )


def test_images_are_uploaded_trained_on_and_scored(service, tmp_path):
    assert "is missing" in run_images(service, tmp_path).stderr
    for prefix, count in (("train", 90), ("t10k", 30)):
        images, labels = bright_rows(count, seed=count)
        write_idx(tmp_path / f"{prefix}-images-idx3-ubyte.gz", images)
        write_idx(tmp_path / f"{prefix}-labels-idx1-ubyte.gz", labels)
    result = run_images(service, tmp_path)
    assert "100.00%" in result.stdout, result.stderr
    assert "done" in result.stderr


def test_the_ladder_runs_on_cifar_batches(service, tmp_path):
    for seed, name in enumerate(["test_batch", *(f"data_batch_{n}" for n in range(1, 6))]):
        images, labels = bright_rows(12, seed)
        pixels = np.repeat(images.reshape(12, -1), 3072 // 16, axis=1)
        np.column_stack([labels, pixels]).tofile(tmp_path / f"{name}.bin")
    result = run_images(service, tmp_path, "--methods", "all")
    assert "Trained on 60 images" in result.stdout, result.stderr
    assert result.stdout.count("100.00%") == 7, result.stdout
