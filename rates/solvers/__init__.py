"""Losses, convex solvers and searches for neurons. Each is written once, for training and compression."""
