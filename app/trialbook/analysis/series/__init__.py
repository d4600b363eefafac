"""A family's stored series: aligned, net of the benchmark, and summarised within a window."""
