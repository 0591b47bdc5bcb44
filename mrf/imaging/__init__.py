"""The steps that the jobs share: preparing an image, and solving a field on it tile by tile."""
