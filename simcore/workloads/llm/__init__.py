"""Writes workload files from the shape of a model and the way it is split over GPUs."""
