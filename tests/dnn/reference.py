"""The tensor operations in NumPy, under the names that tuner files give them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, h, w, pad_h, pad_w, stride_h, stride_w, padding):
    padded = np.pad(x, [(0, 0), (0, 0), (pad_h, pad_h), (pad_w, pad_w)], constant_values=padding)
    return sliding_window_view(padded, (h, w), axis=(2, 3))[:, :, ::stride_h, ::stride_w]


def conv(x, filters, *geometry):
    return np.einsum("ncyxij,fcij->nfyx", windows(x, *filters.shape[2:], *geometry, 0), filters)


def group_conv(x, filters, *numbers):
    *geometry, groups = numbers
    parts = zip(np.split(x, groups, axis=1), np.split(filters, groups), strict=True)
    return np.concatenate([conv(*part, *geometry) for part in parts], axis=1)


def mul(x, weights):
    return (x.reshape(len(x), -1) @ weights[0, 0])[:, :, None, None]


def softmax(x):
    powers = np.exp(x - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


OPERATIONS = {
    "conv": conv,
    "group_conv": group_conv,
    "add": np.add,
    "mul": mul,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "softmax": softmax,
    "batchnorm": lambda x, gamma, beta, mean, var, epsilon: (
        gamma * (x - mean) / np.sqrt(var + epsilon) + beta
    ),
    "pool_max": lambda x, *numbers: windows(x, *numbers, -np.inf).max(axis=(4, 5)),
    "pool_mean": lambda x, *numbers: np.nanmean(windows(x, *numbers, np.nan), axis=(4, 5)),
}


def perforated(full, axis, period, offset):
    full = np.moveaxis(full, axis, 0).copy()
    for i in range(offset, len(full), period):
        if neighbours := [full[j] for j in (i - 1, i + 1) if 0 <= j < len(full)]:
            full[i] = np.mean(neighbours, axis=0)
    return np.moveaxis(full, 0, axis)


def sampled(filters, period, offset):
    _, channels, h, w = filters.shape
    if channels * h * w == 1:
        return filters
    taps = np.arange(channels * h * w).reshape(channels, h, w)
    if h * w % period == 0:
        offset = offset + np.arange(channels)[:, None, None]
    return np.where((taps - offset) % period == 0, 0, filters * period / (period - 1))


def half(x):
    with np.errstate(over="ignore"):
        return x.astype(np.float16).astype(np.float64)
