"""Tests that need a GPU, real or emulated. `pytest --gpu` includes them; see test_emulated_gpu.py."""
