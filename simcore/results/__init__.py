"""What a run gives back: timings, statistics, bottlenecks, and the result file."""
