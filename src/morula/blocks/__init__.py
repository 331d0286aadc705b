"""One interface over rows in memory, on disk or on Dask: map a pure function, add the results in order."""
