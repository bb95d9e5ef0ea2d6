"""The event loop: a Program goes in, Timings come out.

It knows no file, no collective's name and no unit but picoseconds and bytes, and imports nothing
else of simcore. `partition.pxd` lists its parts.
"""
