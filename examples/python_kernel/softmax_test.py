import kernels
import numpy as np
import pytest


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("columns", [1, 257])
def test_it_agrees_with_numpy(columns, scale):
    matrix = scale * np.random.default_rng(0).standard_normal((4, columns), np.float32)
    powers = np.exp(matrix - matrix.max(axis=1, keepdims=True))
    expected = powers / powers.sum(axis=1, keepdims=True)

    kernels.softmax_rows(matrix)
    np.testing.assert_allclose(matrix, expected, rtol=1e-5, atol=1e-30)


def test_doubles_are_refused():
    with pytest.raises(TypeError):
        kernels.softmax_rows(np.zeros((2, 2)))
