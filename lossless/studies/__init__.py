"""What the notebooks and the benchmarks measure. Internal, like every submodule."""
