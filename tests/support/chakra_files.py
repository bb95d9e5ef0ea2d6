"""Writes and reads Chakra files with the protobuf library, which simcore does not use."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

METADATA, LOAD, STORE, COMPUTE, SEND, RECEIVE, COLLECTIVE = range(1, 8)
COMM_TYPES = [
    "all_reduce",
    "reduce",
    "all_gather",
    "gather",
    "scatter",
    "broadcast",
    "all_to_all",
    "reduce_scatter",
    "reduce_scatter_block",
    "barrier",
]
# An attribute's value fields are numbered 3, 5, 7, ...; the next even number is the list.
SCALARS = [
    "double",
    "float",
    "int32",
    "int64",
    "uint32",
    "uint64",
    "sint32",
    "sint64",
    "fixed32",
    "fixed64",
    "sfixed32",
    "sfixed64",
    "bool",
    "string",
    "bytes",
]


def _messages():
    """Each message as rows of (number, name, type); `*` marks a repeated field."""
    yield from ((f"{kind}_list", [(1, "values", f"*{kind}")]) for kind in SCALARS)
    values = [
        (3 + 2 * i + is_list, kind + suffix, kind + "_list" * is_list)
        for i, kind in enumerate(SCALARS)
        for is_list, suffix in enumerate(("_val", "_list"))
    ]
    yield "Attribute", [(1, "name", "string"), (2, "doc_string", "string"), *values]
    yield "Header", [(1, "version", "string"), (2, "attr", "*Attribute")]
    yield "IO", [(1, "values", "string"), (2, "shapes", "string"), (3, "types", "string")]
    identity = [(1, "id", "uint64"), (2, "name", "string"), (3, "type", "uint32")]
    deps = [(4, "ctrl_deps", "*uint64"), (5, "data_deps", "*uint64")]
    times = [(6, "start_time_micros", "uint64"), (7, "duration_micros", "uint64")]
    rest = [(8, "inputs", "IO"), (9, "outputs", "IO"), (10, "attr", "*Attribute")]
    yield "Node", identity + deps + times + rest


def _classes():
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="chakra.proto", syntax="proto3")
    for name, fields in _messages():
        message = file.message_type.add(name=name)
        if name == "Attribute":
            message.oneof_decl.add(name="value")
        for number, field_name, kind in fields:
            label = field_type.LABEL_REPEATED if "*" in kind else field_type.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if kind.lstrip("*") in SCALARS:
                field.type = getattr(field_type, f"TYPE_{kind.lstrip('*').upper()}")
            else:
                field.type, field.type_name = field_type.TYPE_MESSAGE, kind.lstrip("*")
            if name == "Attribute" and number > 2:
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = map(pool.FindMessageTypeByName, ("Attribute", "Header", "Node"))
    return map(message_factory.GetMessageClass, found)


Attribute, Header, Node = _classes()


def attributes(**values):
    """A value is a bool, int or str, a dict such as `{"uint64_val": 1}`, or None for no value."""
    fields = {bool: "bool_val", int: "int64_val", str: "string_val"}
    return [
        Attribute(
            name=name, **({fields[type(value)]: value} if type(value) in fields else value or {})
        )
        for name, value in values.items()
    ]


GENERATOR = Header(version="1.0.0")
STG = Header(attr=attributes(schema="symbolic_tensor_network"))
PYTORCH = Header(attr=attributes(schema="1.1.1-chakra.0.0.4", pid=1, time="", start_ts=0))


def node(id, type=COMPUTE, name=None, *, after=(), ctrl=(), us=0, inputs=None, **attrs):
    return Node(
        id=id,
        name=f"n{id}" if name is None else name,
        type=type,
        data_deps=after,
        ctrl_deps=ctrl,
        duration_micros=us,
        inputs=inputs and {"values": inputs},
        attr=attributes(**attrs),
    )


def collective(id, kind="all_reduce", size=1024, **rest):
    return node(id, COLLECTIVE, comm_type=COMM_TYPES.index(kind), comm_size=size, **rest)


def send(id, to, size=1024, **rest):
    return node(id, SEND, comm_dst=to, comm_size=size, **rest)


def receive(id, source, size=1024, **rest):
    return node(id, RECEIVE, comm_src=source, comm_size=size, **rest)


def encode(nodes, header=GENERATOR):
    """A file's bytes. A node may be given as bytes; a header of None is left out."""
    content = bytearray()
    for message in [header] * (header is not None) + list(nodes):
        record = message if isinstance(message, bytes) else message.SerializeToString()
        length = len(record)
        while length >= 0x80:
            content.append(length & 0x7F | 0x80)
            length >>= 7
        content += bytes([length]) + record
    return bytes(content)


def decode(content):
    """A file's header and its nodes, without any field that the schema lacks."""
    messages, at = [], 0
    while at < len(content):
        length = shift = 0
        while not shift or content[at - 1] >= 0x80:
            length, shift, at = length | (content[at] & 0x7F) << shift, shift + 7, at + 1
        messages.append((Node if messages else Header).FromString(content[at : at + length]))
        messages[-1].DiscardUnknownFields()
        at += length
    return messages[0], messages[1:]


def values(message):
    return {each.name: getattr(each, each.WhichOneof("value")) for each in message.attr}


def write_trace(folder, ranks, header=GENERATOR, prefix="trace"):
    """Write one file for each list of nodes in `ranks`, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for rank, nodes in enumerate(ranks):
        (folder / f"{prefix}.{rank}.et").write_bytes(encode(nodes, header))
    return folder
