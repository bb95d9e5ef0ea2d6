"""Finds nodes by id, in a time that does not depend on how sparse or shuffled the ids are."""

from libc.stdint cimport int32_t, int64_t, uint64_t

import os

import numpy as np

# Drawn anew, so that no choice of ids collides every time. No result depends on it.
cdef uint64_t MULTIPLIER = int.from_bytes(os.urandom(8), "little") | 1


cdef class IdIndex:
    """The place of each id in a file. `first_repeated` is where an id first recurs, or -1."""

    cdef const uint64_t[::1] ids
    cdef int32_t[::1] heads, chain  # of each bucket, and after each place; -1 ends a chain
    cdef int shift
    cdef readonly Py_ssize_t first_repeated

    def __init__(self, const uint64_t[::1] ids):
        cdef Py_ssize_t place
        cdef int bits = int(len(ids)).bit_length() + 1
        self.ids, self.shift, self.first_repeated = ids, 64 - bits, -1
        self.heads = np.full(1 << bits, -1, np.int32)
        self.chain = np.empty(len(ids), np.int32)
        for place in range(ids.shape[0]):
            if self.find(ids[place]) >= 0:
                self.first_repeated = place
                break
            self.chain[place] = self.heads[self.bucket(ids[place])]
            self.heads[self.bucket(ids[place])] = place

    cdef inline uint64_t bucket(self, uint64_t node) noexcept:
        node *= MULTIPLIER
        return (node ^ node >> 32) * MULTIPLIER >> self.shift

    cdef inline int32_t find(self, uint64_t node) noexcept:
        cdef int32_t place = self.heads[self.bucket(node)]
        while place >= 0 and self.ids[place] != node:
            place = self.chain[place]
        return place

    def resolve(self, const uint64_t[:, ::1] pairs):
        """Rows of (place, id) as (place, place), with -1 for an unknown id."""
        cdef Py_ssize_t row
        resolved = np.empty((pairs.shape[0], 2), np.int64)
        cdef int64_t[:, ::1] edges = resolved
        for row in range(pairs.shape[0]):
            edges[row, 0], edges[row, 1] = pairs[row, 0], self.find(pairs[row, 1])
        return resolved
