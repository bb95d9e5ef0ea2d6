"""Decodes Chakra's length-prefixed protobuf records straight into columns.

The input is untrusted. Only `varint` and `take` move a `Span`, and both check its end.
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, strlen

import numpy as np

ABSENT = INT64_MIN  # the node has no such attribute
UNREADABLE = INT64_MIN + 1  # its value is no whole number
STORAGE_TYPES = (8, 9, 10)  # node types of a proposed schema, which has a field 11 for them

cdef enum:
    ATTRIBUTE_COUNT = 10

ATTRIBUTES = (
    "is_cpu_op", "comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag",
    "num_ops", "tensor_size", "stream", "tid",
)
cdef const char* ATTRIBUTE_NAMES[ATTRIBUTE_COUNT]
cdef list encoded_names = [name.encode() for name in ATTRIBUTES]  # owns the characters
for index, name in enumerate(encoded_names):
    ATTRIBUTE_NAMES[index] = name

cdef struct Node:
    uint64_t id
    uint64_t type
    uint64_t duration_micros
    int64_t name  # index into the table of names
    int64_t group  # index into the table of groups
    int64_t inputs_start  # where the `inputs` message lies in the file
    int64_t inputs_end
    int64_t attributes[ATTRIBUTE_COUNT]

NODE = np.dtype(
    [(name, "u8") for name in ("id", "type", "duration_micros")]
    + [(name, "i8") for name in ("name", "group", "inputs_start", "inputs_end", *ATTRIBUTES)]
)

cdef enum WireType:
    VARINT = 0
    FIXED64 = 1
    DELIMITED = 2
    FIXED32 = 5

cdef struct Span:
    const uint8_t* at
    const uint8_t* end

cdef struct Field:
    uint64_t number
    int wire
    uint64_t value  # unless DELIMITED
    Span body  # if DELIMITED


class DamageError(ValueError):
    """The bytes break the format. The text follows the words "the file"."""


class TooLargeError(ValueError):
    """The file has more of something than the caller allows. The text says of what."""


cdef Span span_of(const uint8_t[::1] data) noexcept:
    cdef const uint8_t* start = &data[0] if data.shape[0] else <const uint8_t*>b""
    return Span(start, start + data.shape[0])


cdef bytes text_of(Span span):
    return span.at[:span.end - span.at]


cdef bint spells(Span span, const char* word) noexcept:
    cdef size_t length = span.end - span.at
    return length == strlen(word) and memcmp(span.at, word, length) == 0


cdef inline bint varint(Span* span, uint64_t* value) noexcept:
    cdef int shift = 0
    value[0] = 0
    while span.at < span.end and shift < 70:
        value[0] |= <uint64_t>(span.at[0] & 0x7f) << shift
        shift += 7
        span.at += 1
        if span.at[-1] < 0x80:
            return True
    return False


cdef inline bint take(Span* span, uint64_t length, Span* part) noexcept:
    if length > <uint64_t>(span.end - span.at):
        return False
    part[0] = Span(span.at, span.at + length)
    span.at += length
    return True


cdef inline bint delimited(Span* span, Span* part) noexcept:
    cdef uint64_t length
    return varint(span, &length) and take(span, length, part)


cdef inline int next_field(Span* message, Field* field) except -1:
    """Read one field; return 0 at the end of the message."""
    cdef uint64_t tag
    cdef Py_ssize_t i
    if message.at == message.end:
        return 0
    if varint(message, &tag) and tag >> 3:
        field.number, field.wire, field.value = tag >> 3, tag & 7, 0
        if field.wire == VARINT and varint(message, &field.value):
            return 1
        if field.wire == DELIMITED and delimited(message, &field.body):
            return 1
        if field.wire in (FIXED64, FIXED32):
            if take(message, 8 if field.wire == FIXED64 else 4, &field.body):
                for i in range(field.body.end - field.body.at):
                    field.value |= <uint64_t>field.body.at[i] << 8 * i
                return 1
    raise DamageError("is not valid protobuf")


cdef inline int expect(const Field* field, int wire) except -1:
    if field.wire != wire:
        raise DamageError(f"has the wrong kind of value in field {field.number}")
    return 0


cdef int64_t whole_number(const Field* field) noexcept:
    """An attribute's value, whichever scalar type holds it. What int64 cannot hold saturates."""
    cdef uint64_t bits = field.value
    cdef uint32_t low_bits = <uint32_t>bits
    cdef int64_t signed
    cdef double real
    cdef float single
    if field.wire == DELIMITED:
        return INT64_MIN + 1
    if field.number in (3, 5):  # double, float
        memcpy(&real, &bits, 8)
        memcpy(&single, &low_bits, 4)
        real = real if field.number == 3 else single
        if real >= 2.0 ** 63:
            return INT64_MAX
        return <int64_t>real if real > -(2.0 ** 63) and real == <int64_t>real else INT64_MIN + 1
    if field.number in (7, 23):  # int32, sfixed32
        signed = <int32_t>low_bits
    elif field.number in (9, 25):  # int64, sfixed64
        signed = <int64_t>bits
    elif field.number in (15, 17):  # zigzag
        signed = <int64_t>(bits >> 1) ^ -<int64_t>(bits & 1)
    else:
        signed = <int64_t>min(bits, <uint64_t>INT64_MAX)
    return max(signed, INT64_MIN + 1)


cdef int64_t number_in(dict table, bytes text) except -1:
    return table.setdefault(text, len(table))


cdef class Dependencies:
    """A growing list of pairs: a node's place in the file, and an id that it waits for."""

    cdef uint64_t[:, ::1] pairs
    cdef Py_ssize_t count, limit

    def __init__(self, Py_ssize_t limit):
        self.pairs = np.empty((1024, 2), np.uint64)
        self.limit = limit

    cdef int add(self, Py_ssize_t node, uint64_t awaited) except -1:
        if self.count == self.limit:
            raise TooLargeError(f"{self.limit:,} dependencies")
        if self.count == self.pairs.shape[0]:
            self.pairs = np.concatenate([self.pairs, self.pairs])
        self.pairs[self.count, 0] = node
        self.pairs[self.count, 1] = awaited
        self.count += 1
        return 0

    cdef int read(self, Py_ssize_t node, Field* field) except -1:
        if field.wire == VARINT:
            return self.add(node, field.value)
        expect(field, DELIMITED)
        while field.body.at < field.body.end:
            if not varint(&field.body, &field.value):
                raise DamageError("has a broken list of dependencies")
            self.add(node, field.value)
        return 0

    cdef array(self):
        return np.asarray(self.pairs)[:self.count]


cdef class Decoder:
    cdef const uint8_t* origin
    cdef dict names, groups
    cdef int64_t no_group
    cdef Dependencies data_deps, ctrl_deps

    cdef int read_node(self, Span record, Py_ssize_t place, Node* node) except -1:
        cdef Field field
        cdef Span name = Span(record.at, record.at)
        cdef int i
        if record.at == record.end:
            raise DamageError("has an empty record")
        node.group = self.no_group
        for i in range(ATTRIBUTE_COUNT):
            node.attributes[i] = INT64_MIN
        while next_field(&record, &field):
            if field.number in (1, 3, 7):
                expect(&field, VARINT)
            elif field.number in (2, 8, 10):
                expect(&field, DELIMITED)

            if field.number == 1:
                node.id = field.value
            elif field.number == 2:
                name = field.body
            elif field.number == 3:
                node.type = field.value
            elif field.number == 4:
                self.ctrl_deps.read(place, &field)
            elif field.number == 5:
                self.data_deps.read(place, &field)
            elif field.number == 7:
                node.duration_micros = field.value
            elif field.number == 8:
                node.inputs_start = field.body.at - self.origin
                node.inputs_end = field.body.end - self.origin
            elif field.number == 10:
                self.read_attribute(field.body, node)
        node.name = number_in(self.names, text_of(name))
        return 0

    cdef int read_attribute(self, Span attribute, Node* node) except -1:
        cdef Field field, value
        cdef Span name = Span(attribute.at, attribute.at)
        cdef int i
        value.number = 0
        while next_field(&attribute, &field):
            if field.number == 1:
                expect(&field, DELIMITED)
                name = field.body
            elif 3 <= field.number <= 32:
                value = field
        if not value.number:
            return 0
        if spells(name, b"pg_name") or spells(name, b"comm_group"):
            label = text_of(value.body) if value.wire == DELIMITED else b"%d" % whole_number(&value)
            node.group = number_in(self.groups, label) if label else self.no_group
        for i in range(ATTRIBUTE_COUNT):
            if spells(name, ATTRIBUTE_NAMES[i]):
                node.attributes[i] = whole_number(&value)
        return 0


def decode_nodes(
    const uint8_t[::1] data,
    Py_ssize_t start,
    dict names not None,
    dict groups not None,
    Py_ssize_t max_nodes,
    Py_ssize_t max_dependencies,
):
    """The records from byte `start` on, as rows of `NODE`, data_deps and ctrl_deps.

    New names and group names are numbered into the two tables. No group is the group "0".
    """
    cdef Span rest = span_of(data), ahead, record
    cdef Py_ssize_t count = 0, place = 0, offset = start
    cdef Decoder decoder = Decoder()
    decoder.origin, decoder.names, decoder.groups = rest.at, names, groups
    decoder.no_group = number_in(groups, b"0")
    decoder.data_deps = Dependencies(max_dependencies)
    decoder.ctrl_deps = Dependencies(max_dependencies)
    if not take(&rest, start, &record):
        raise IndexError(start)

    ahead = rest
    while delimited(&ahead, &record):
        count += 1
        if record.at == record.end:  # damage, such as a tail of zeros, and not a large trace
            break
        if count > max_nodes:
            raise TooLargeError(f"{max_nodes:,} nodes")
    nodes = np.zeros(count, NODE)
    cdef Node* rows = <Node*>span_of(nodes.view(np.uint8)).at

    try:
        while rest.at < rest.end:
            offset = rest.at - decoder.origin
            if place == count or not delimited(&rest, &record):
                raise DamageError("is truncated")
            decoder.read_node(record, place, &rows[place])
            place += 1
    except DamageError as error:
        where = f"{error} at byte {offset:,}"
        if place:
            last = list(names)[rows[place - 1].name].decode(errors="replace")
            where += f", after node {rows[place - 1].id} {last[:80]!r}"
        raise DamageError(where) from None
    return nodes, decoder.data_deps.array(), decoder.ctrl_deps.array()


def first_records(const uint8_t[::1] data, Py_ssize_t count):
    """Up to `count` whole records, each with the offset of its end."""
    cdef Span rest = span_of(data), record
    cdef const uint8_t* origin = rest.at
    records = []
    while len(records) < count and delimited(&rest, &record):
        records.append((text_of(record), rest.at - origin))
    return records


def fields(const uint8_t[::1] message):
    """Each field of a message as (number, value); a value is an integer or bytes."""
    cdef Span rest = span_of(message)
    cdef Field field
    found = []
    while next_field(&rest, &field):
        value = text_of(field.body) if field.wire == DELIMITED else field.value
        found.append((field.number, value))
    return found


def is_header(const uint8_t[::1] record):
    """A header has only the length-delimited fields 1 and 2. Some files start without one."""
    cdef Span rest = span_of(record)
    cdef Field field
    while next_field(&rest, &field):
        if field.number > 2 or field.wire != DELIMITED:
            return False
    return True
