"""Decodes Chakra's length-prefixed protobuf records straight into columns.

The input is untrusted. Only `varint` and `take` move a `Span`, and both check its end.
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

ABSENT = INT64_MIN  # the node has no such attribute
UNREADABLE = INT64_MIN + 1  # its value is no whole number
STORAGE_TYPES = (8, 9, 10)  # node types of a proposed schema, which has a field 11 for them

ATTRIBUTES = (
    "is_cpu_op", "comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag",
    "num_ops", "tensor_size", "stream", "tid",
    "simcore.extra_ps", "simcore.extra_bytes", "simcore.extra_tag",
    "simcore.algorithm", "simcore.root", "simcore.matrix", "simcore.unsimulated",
)
REALS = ("simcore.extra_flops", "simcore.jitter")  # their columns hold the bits of a double

cdef enum:  # columns
    ID, TYPE, DURATION  # unsigned
    NAME, GROUP  # indexes into the decoder's tables
    INPUTS_START, INPUTS_END  # where the `inputs` message lies in the file
    FIRST_ATTRIBUTE
    FIRST_REAL = 24
    COLUMN_COUNT = 26

cdef tuple COLUMNS = (
    "id", "type", "duration_micros", "name", "group", "inputs_start", "inputs_end",
    *ATTRIBUTES, *REALS,
)
assert len(COLUMNS) == COLUMN_COUNT and COLUMNS[FIRST_REAL] == REALS[0]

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


cdef inline bint spells(Span span, bytes word) noexcept:
    cdef Py_ssize_t length = span.end - span.at
    return length == len(word) and memcmp(span.at, <const char*>word, length) == 0


cdef inline bint varint(Span* span, uint64_t* value) noexcept:
    cdef int shift = 0
    if span.at < span.end and span.at[0] < 0x80:  # as most are
        value[0] = span.at[0]
        span.at += 1
        return True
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


cdef class Table:
    """Numbers texts as they come."""

    cdef readonly list texts
    cdef readonly dict numbers
    cdef Py_ssize_t last

    def __init__(self):
        self.texts, self.numbers = [], {}

    cdef Py_ssize_t number(self, Span span) except -1:
        # Ranks mostly use the same texts in the same order, and a guess is cheaper than a hash.
        cdef Py_ssize_t guess
        for guess in range(self.last, min(self.last + 2, len(self.texts))):
            if spells(span, <bytes>self.texts[guess]):
                self.last = guess
                return guess
        text = text_of(span)
        self.last = self.numbers.setdefault(text, len(self.texts))
        if self.last == len(self.texts):
            self.texts.append(text)
        return self.last

    cdef Py_ssize_t number_of(self, bytes text) except -1:
        cdef const uint8_t* start = text
        return self.number(Span(start, start + len(text)))


cdef class Dependencies:
    """A growing list of pairs: a node's place in the file, and an id that it waits for."""

    cdef uint64_t[:, ::1] pairs
    cdef Py_ssize_t count, limit

    def __init__(self, Py_ssize_t nodes, Py_ssize_t limit):
        self.pairs = np.empty((nodes + 1, 2), np.uint64)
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
    cdef Table names, groups
    cdef int64_t no_group
    cdef Dependencies data_deps, ctrl_deps
    cdef Py_ssize_t count
    cdef dict arrays
    cdef int64_t* columns[COLUMN_COUNT]  # into `arrays`; an attribute's is made when first seen

    cdef int add_column(self, int column, int64_t blank) except -1:
        array = np.full(self.count, blank, np.uint64 if column < NAME else np.int64)
        self.arrays[COLUMNS[column]] = array
        self.columns[column] = <int64_t*>span_of(array.view(np.uint8)).at
        return 0

    cdef int read_node(self, Span record, Py_ssize_t place) except -1:
        cdef Field field
        cdef Span name = Span(record.at, record.at)
        if record.at == record.end:
            raise DamageError("has an empty record")
        while next_field(&record, &field):
            if field.number in (1, 3, 7):
                expect(&field, VARINT)
            elif field.number in (2, 8, 10):
                expect(&field, DELIMITED)

            if field.number == 1:
                self.columns[ID][place] = field.value
            elif field.number == 2:
                name = field.body
            elif field.number == 3:
                self.columns[TYPE][place] = field.value
            elif field.number == 4:
                self.ctrl_deps.read(place, &field)
            elif field.number == 5:
                self.data_deps.read(place, &field)
            elif field.number == 7:
                self.columns[DURATION][place] = field.value
            elif field.number == 8:
                self.columns[INPUTS_START][place] = field.body.at - self.origin
                self.columns[INPUTS_END][place] = field.body.end - self.origin
            elif field.number == 10:
                self.read_attribute(field.body, place)
        self.columns[NAME][place] = self.names.number(name)
        return 0

    cdef int read_attribute(self, Span attribute, Py_ssize_t place) except -1:
        cdef Field field, value
        cdef Span name = Span(attribute.at, attribute.at)
        cdef int column
        cdef int64_t number
        value.number = 0
        while next_field(&attribute, &field):
            if field.number == 1:
                expect(&field, DELIMITED)
                name = field.body
            elif 3 <= field.number <= 32:
                value = field
        if not value.number:
            return 0
        column = column_of(name)
        if column == GROUP:
            label = text_of(value.body) if value.wire == DELIMITED else b"%d" % whole_number(&value)
            number = self.groups.number_of(label) if label else self.no_group
        elif column >= FIRST_REAL:
            number = value.value if value.number == 3 and value.wire == FIXED64 else INT64_MIN + 1
        elif column:
            number = whole_number(&value)
        else:
            return 0
        if not self.columns[column]:
            self.add_column(column, INT64_MIN)
        self.columns[column][place] = number
        return 0


cdef struct Key:
    const uint8_t* name
    Py_ssize_t length
    int column

cdef enum:
    SLOTS = 256

cdef Key KEYS[SLOTS]  # open addressing, by `slot_of`
cdef dict keyed = {  # owns the characters
    b"pg_name": GROUP,
    b"comm_group": GROUP,
    **{name.encode(): COLUMNS.index(name) for name in ATTRIBUTES + REALS},
}


cdef inline Key* slot_of(const uint8_t* name, Py_ssize_t length) noexcept:
    """The slot that holds this attribute's name, or else an empty one."""
    cdef uint8_t slot = 31 * length + name[length - 1] if length else 0
    while KEYS[slot].name:
        if KEYS[slot].length == length and not memcmp(KEYS[slot].name, name, length):
            break
        slot += 1
    return &KEYS[slot]


cdef inline int column_of(Span name) noexcept:
    """0 for an attribute that is not read."""
    return slot_of(name.at, name.end - name.at).column


cdef void fill_keys() except *:
    cdef bytes name
    for name, column in keyed.items():
        slot_of(name, len(name))[0] = Key(name, len(name), column)


fill_keys()


def decode_nodes(
    const uint8_t[::1] data,
    Py_ssize_t start,
    Table names not None,
    Table groups not None,
    Py_ssize_t max_nodes,
    Py_ssize_t max_dependencies,
    Py_ssize_t first=-1,
):
    """The records from byte `start` on, or the `first` of them: columns, data_deps and ctrl_deps.

    New names and group names are numbered into the two tables. No group is the group "0".
    """
    cdef Span rest = span_of(data), ahead, record
    cdef Py_ssize_t count = 0, place = 0, offset = start
    cdef int column
    cdef Decoder decoder = Decoder()
    decoder.origin, decoder.names, decoder.groups = rest.at, names, groups
    decoder.no_group = groups.number_of(b"0")
    if not take(&rest, start, &record):
        raise IndexError(start)

    ahead = rest
    while count != first and delimited(&ahead, &record):
        count += 1
        if record.at == record.end:  # damage, such as a tail of zeros, and not a large trace
            break
        if count > max_nodes:
            raise TooLargeError(f"{max_nodes:,} nodes")
    decoder.count, decoder.arrays = count, {}
    decoder.data_deps = Dependencies(count, max_dependencies)
    decoder.ctrl_deps = Dependencies(count, max_dependencies)
    for column in range(FIRST_ATTRIBUTE):
        decoder.add_column(column, decoder.no_group if column == GROUP else 0)

    try:
        while rest.at < rest.end and place != first:
            offset = rest.at - decoder.origin
            if place == count or not delimited(&rest, &record):
                raise DamageError("is truncated")
            decoder.read_node(record, place)
            place += 1
    except DamageError as error:
        where = f"{error} at byte {offset:,}"
        if place:
            last = names.texts[decoder.columns[NAME][place - 1]].decode(errors="replace")
            where += f", after node {decoder.arrays['id'][place - 1]} {last[:80]!r}"
        raise DamageError(where) from None
    nodes = dict.fromkeys(COLUMNS, np.full(count, ABSENT)) | decoder.arrays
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
