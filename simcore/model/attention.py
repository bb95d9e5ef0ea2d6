"""One layer's attention: its matrices, its arithmetic and what inference keeps of it."""

from typing import Literal, NamedTuple

Kind = Literal["full", "sliding", "chunked", "indexed", "linear"]
Matrix = tuple[int, int]  # the widths of its input and its output

_STATE_BYTES = 4  # linear attention sums into its state, so that keeps 32 bits


class Attention(NamedTuple):
    """Every `tp` is a tensor-parallel degree, and the answer is for one of its GPUs.

    Linear attention keeps a state of `head_width` × `value_width` for each head, and no tokens.
    Its `heads` have the values, and its `kv_heads` the queries and the keys. Indexed attention
    keeps every token, and attends to the `window` of them that an indexer scores highest.
    """

    hidden: int
    heads: int
    kv_heads: int
    head_width: int  # of a query or a key
    value_width: int
    kind: Kind = "full"
    window: int = 0  # in tokens: the sliding window, the chunk, or the convolution before a state
    gate_width: int = 0  # for each head, of the gates that are computed beside the queries
    narrow_gates: int = 0  # further ones, as wide as the queries, that pass through a head's width
    normed: bool = False  # queries and keys each pass through a norm
    keys_are_values: bool = False  # one matrix gives both
    borrows_cache: bool = False  # an earlier layer's keys and values serve this one too
    # Latent attention (MLA): queries, and keys with values, pass through these narrow widths.
    query_rank: int = 0
    kv_rank: int = 0
    rope_width: int = 0  # the part of a key that goes round them
    index_heads: int = 0  # of the indexer, on every GPU. Without one, an earlier layer chooses.
    index_width: int = 0

    def splits(self, tp: int) -> bool:
        """Key-value heads are shared out evenly, or each copied evenly."""
        return self.heads % tp == 0 and (self.kv_heads % tp == 0 or tp % self.kv_heads == 0)

    def own_kv_heads(self, tp: int = 1) -> int:
        """A head is copied, never split."""
        return max(self.kv_heads // tp, 1)

    def query_width(self, tp: int = 1) -> int:
        heads = self.own_kv_heads(tp) if self.kind == "linear" else self.heads // tp
        return heads * self.head_width

    def output_width(self, tp: int = 1) -> int:
        return self.heads // tp * self.value_width

    def kv_width(self, tp: int = 1) -> int:
        """Of one token's keys and values."""
        if self.kind == "linear":
            return self.query_width(tp) + self.output_width(tp)
        return self.own_kv_heads(tp) * (self.head_width + self.value_width)

    def cache_width(self, tp: int = 1) -> int:
        """What inference keeps of them."""
        return self.kv_rank + self.rope_width if self.kv_rank else self.kv_width(tp)

    def qkv_matrices(self, tp: int = 1) -> list[Matrix]:
        """Those before attention. Matrices with the same input are one."""
        queries = self.query_width(tp)
        first = self.heads // tp * self.gate_width + self.narrow_gates * self.head_width
        later = [(self.head_width, queries)] * self.narrow_gates
        if self.query_rank:
            first += self.query_rank + self.index_heads + self.index_width
            later.append((self.query_rank, queries + self.index_heads * self.index_width))
        else:
            first += queries + self.index_heads * (self.index_width + 1) + self.index_width
        if self.kv_rank:
            first += self.cache_width()
            later.append((self.kv_rank, self.kv_width(tp) - self.heads // tp * self.rope_width))
        elif not self.borrows_cache:
            first += self.kv_width(tp) // (1 + self.keys_are_values)
        return [(self.hidden, first), *later]

    def qkv_weights(self, tp: int = 1) -> int:
        return sum(rows * columns for rows, columns in self.qkv_matrices(tp))

    def output_weights(self, tp: int = 1) -> int:
        """In the matrix after attention."""
        return self.output_width(tp) * self.hidden

    def span(self, sequence: int) -> int:
        """The most tokens that a query attends to."""
        if self.kind == "linear":
            return 0
        return min(self.window or sequence, sequence)

    def mean_span(self, sequence: int) -> float:
        """Over the queries of a whole sequence, under the causal mask."""
        span = self.span(sequence)
        if self.kind == "chunked":
            chunks, rest = divmod(sequence, span)
            return (chunks * span * span + rest * rest) / (2 * sequence)
        return span - span * span / (2 * sequence)

    def model_flops(self, sequence: int) -> int:
        """For one token, as MFU counts: not halved for being causal."""
        widths = self.query_width() + self.output_width()
        return 2 * self.span(sequence) * widths + self._state_flops(1) + self._index_flops(sequence)

    def flops(self, sequence: int, tp: int = 1, *, decoding: bool = False) -> float:
        """What a kernel does for one token: any of the sequence, or the one decoded after it."""
        widths = self.query_width(tp) + self.output_width(tp)
        if decoding and self.kv_rank:  # on the cache as it is, which is wider than a head
            widths = self.heads // tp * (2 * self.kv_rank + self.rope_width)
        seen = self.span(sequence) if decoding else self.mean_span(sequence)
        index = self._index_flops(sequence) / (1 if decoding else 2)
        return 2 * seen * widths + self._state_flops(tp) + index

    def cache_bytes(self, sequence: int, tp: int = 1, element_bytes: float = 2) -> int:
        """What inference keeps for one sequence."""
        if self.kind == "linear":
            convolved = max(self.window - 1, 0) * (self.query_width(tp) + self.kv_width(tp))
            return _STATE_BYTES * self._state(tp) + 2 * convolved
        kept = 0 if self.borrows_cache else self._reach(sequence)
        return round(element_bytes * kept * (self.cache_width(tp) + self.index_width))

    def decoding_bytes(self, sequence: int, tp: int = 1, element_bytes: float = 2) -> int:
        """What one sequence's next token moves of a cache. A state is read and written."""
        if self.kind == "linear":
            return 2 * self.cache_bytes(sequence, tp)
        read = self.span(sequence) * self.cache_width(tp) + sequence * self.index_width
        return round(element_bytes * read)

    def context_bytes(self, sequence: int, cp: int, tp: int = 1) -> int:
        """What `cp` GPUs gather of a sequence: the keys and values in reach, or their states."""
        if self.kind == "linear":
            return cp * self.cache_bytes(sequence, tp)
        return 2 * min(cp * self._reach(sequence), sequence) * self.kv_width(tp)

    def _reach(self, sequence: int) -> int:
        """How far back a query may look."""
        return sequence if self.kind == "indexed" else self.span(sequence)

    def _index_flops(self, sequence: int) -> int:
        return 2 * sequence * self.index_heads * self.index_width

    def _state(self, tp: int) -> int:
        return self.head_width * self.output_width(tp) if self.kind == "linear" else 0

    def _state_flops(self, tp: int) -> int:
        """The delta rule has three products with the state: by the key, the update, the query."""
        return 3 * 2 * self._state(tp)
