"""Runs one request on the engine: in memory, streamed in batches, or on a Dask cluster."""
