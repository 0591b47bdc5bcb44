"""Slow, plain answers from PRML's dense formulas, and the data that the tests share."""

import tracemalloc

import numpy as np
from scipy import linalg, special, stats

import regression

TEXTBOOK = {"fit_intercept": False, "standardize": False}
SHARED_PRECISION = [
    regression.EvidenceRegression,
    regression.EMRegression,
    regression.VariationalRegression,
    regression.GibbsRegression,
]
LEARNERS = [*SHARED_PRECISION, regression.ARDRegression]
LINEAR = [regression.ConjugateRegression, *LEARNERS]
KERNEL = [
    regression.DualRegression,
    regression.GaussianProcessRegression,
    regression.RelevanceVectorRegression,
]
BASES = [
    regression.PolynomialBasis,
    regression.GaussianBasis,
    regression.SigmoidBasis,
    regression.FourierBasis,
]


def table(rows, columns, noise=0.5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X @ rng.normal(size=columns) + noise * rng.normal(size=rows)


def wave(rows, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, (rows, 1))
    return x, np.sin(x[:, 0]) + noise * rng.normal(size=rows)


def seasons():
    """Forty years of months with a strong trend: the years, noisy values and the true ones."""
    years = np.arange(480) / 12
    truth = 0.02 * (years + 10) ** 2 + 3 * np.sin(2 * np.pi * years)
    return years[:, None], truth + np.random.default_rng(0).normal(0, 0.3, 480), truth


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def dense_posterior(X, y, alpha, beta):
    covariance = np.linalg.inv(alpha * np.eye(X.shape[1]) + beta * X.T @ X)
    return beta * covariance @ X.T @ y, covariance


def dense_log_evidence(signal, y, noise_variances, intercept=False):
    """The Gaussian density of y or, with an intercept, of its N − 1 orthonormal contrasts."""
    covariance = signal + np.diag(np.broadcast_to(noise_variances, len(y)))
    frame = linalg.null_space(np.ones((1, len(y)))) if intercept else np.eye(len(y))
    return stats.multivariate_normal(cov=frame.T @ covariance @ frame).logpdf(frame.T @ y)


def dense_prediction(kernel, cross, own, y, noise_variances):
    """The mean and variance of a Gaussian process with a flat prior on its constant."""
    lower = np.linalg.cholesky(kernel + np.diag(np.broadcast_to(noise_variances, len(y))))
    ones, targets, reach = (np.linalg.solve(lower, each) for each in (np.ones(len(y)), y, cross.T))
    level, unexplained = ones @ targets / (ones @ ones), 1 - ones @ reach
    variance = own - (reach**2).sum(axis=0) + unexplained**2 / (ones @ ones)
    return level + (targets - level * ones) @ reach, variance


class Quadrature:
    """The exact posterior of the hierarchical model, on a grid of ln α and ln β."""

    def __init__(self, X, y, weight_prior, noise_prior, size=161):
        logs = np.linspace(-9, 9, size)
        self.alpha, self.beta = (each.ravel() for each in np.meshgrid(np.exp(logs), np.exp(logs)))
        values, vectors = np.linalg.eigh(X @ X.T)
        variances = values.clip(0) / self.alpha[:, None] + 1 / self.beta[:, None]
        joint = stats.norm.logpdf(y @ vectors, scale=np.sqrt(variances)).sum(axis=1)
        for value, (shape, rate) in ((self.alpha, weight_prior), (self.beta, noise_prior)):
            joint += stats.gamma.logpdf(value, shape, scale=1 / rate) + np.log(value)
        self.log_marginal = special.logsumexp(joint) + 2 * np.log(logs[1] - logs[0])
        self.mass = special.softmax(joint)
        precision = self.alpha[:, None, None] * np.eye(X.shape[1])
        self.covariances = np.linalg.inv(precision + self.beta[:, None, None] * (X.T @ X))
        self.means = self.beta[:, None] * (self.covariances @ (X.T @ y))

    def moments(self, values):
        mean = self.mass @ values
        return mean, np.sqrt(self.mass @ (values - mean) ** 2)

    def predictive_cdf(self, row, value):
        spread = np.sqrt(self.covariances @ row @ row + 1 / self.beta)
        return self.mass @ stats.norm.cdf(value, self.means @ row, spread)
