"""The benchmarks. `catalogue` lists them; `./dev bench` runs them."""
