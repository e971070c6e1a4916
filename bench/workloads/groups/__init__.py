"""The jobs, by kind. Each function takes an array module first, so that peers can share a spelling."""
