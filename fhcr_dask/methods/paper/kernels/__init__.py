"""Numba kernels, cached on disk. Import them where they are called: Numba is slow to load."""
