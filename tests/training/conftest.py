import numpy as np
import pytest


@pytest.fixture
def wavy():
    """Makes noisy smooth data whose inputs have unequal lengths."""

    def make(samples=23, dim=2, outputs=1, labels=False, seed=0):
        random = np.random.default_rng(seed)
        x = random.normal(size=(samples, dim)) + 0.3
        y = np.sin(x @ random.normal(size=(dim, outputs)) * 2 / dim**0.5 + 0.5)
        y += 0.1 * random.normal(size=y.shape)
        return x, np.sign(y) if labels else y

    return make
