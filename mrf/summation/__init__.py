"""Exact sums over all images: term by term, or site by site with a transfer matrix."""
