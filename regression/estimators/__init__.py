"""The scikit-learn estimators: each checks its input, calls one solver and keeps the posterior."""
