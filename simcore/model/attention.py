"""One layer's attention: its matrices, its arithmetic and what inference keeps of it."""

from typing import Literal, NamedTuple

Kind = Literal["full", "sliding", "chunked", "linear"]
Matrix = tuple[int, int]  # the widths of its input and its output

_STATE_BYTES = 4  # linear attention sums into its state, so that keeps 32 bits


class Attention(NamedTuple):
    """Every `tp` is a tensor-parallel degree, and the answer is for one of its GPUs.

    Linear attention keeps a state of `head_width` × `value_width` for each head, and no tokens.
    Its `heads` have the values, and its `kv_heads` the queries and the keys.
    """

    hidden: int
    heads: int
    kv_heads: int
    head_width: int  # of a query or a key
    value_width: int
    kind: Kind = "full"
    window: int = 0  # in tokens: the sliding window, the chunk, or the convolution before a state
    gate_width: int = 0  # for each head, of the gates that are computed beside the queries
    keys_are_values: bool = False  # one matrix gives both
    borrows_cache: bool = False  # an earlier layer's keys and values serve this one too
    # Latent attention (MLA): queries, and keys with values, pass through these narrow widths.
    query_rank: int = 0
    kv_rank: int = 0
    rope_width: int = 0  # the part of a key that goes round them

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
        gates = self.heads // tp * self.gate_width
        if not self.kv_rank:
            own = 0 if self.borrows_cache else self.kv_width(tp) // (1 + self.keys_are_values)
            return [(self.hidden, queries + gates + own)]
        narrowing = self.hidden, (self.query_rank or queries) + gates + self.cache_width()
        widening = self.kv_rank, self.kv_width(tp) - self.heads // tp * self.rope_width
        return [narrowing, *[(self.query_rank, queries)] * bool(self.query_rank), widening]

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
        return 2 * self.span(sequence) * widths + self._state_flops(1)

    def flops(self, sequence: int, tp: int = 1, *, decoding: bool = False) -> float:
        """What a kernel does for one token: any of the sequence, or the one decoded after it."""
        widths = self.query_width(tp) + self.output_width(tp)
        if decoding and self.kv_rank:  # on the cache as it is, which is wider than a head
            widths = self.heads // tp * (2 * self.kv_rank + self.rope_width)
        seen = self.span(sequence) if decoding else self.mean_span(sequence)
        return 2 * seen * widths + self._state_flops(tp)

    def cache_bytes(self, sequence: int, tp: int = 1, element_bytes: float = 2) -> int:
        """What inference keeps for one sequence."""
        if self.kind == "linear":
            convolved = max(self.window - 1, 0) * (self.query_width(tp) + self.kv_width(tp))
            return _STATE_BYTES * self._state(tp) + 2 * convolved
        return 0 if self.borrows_cache else self.decoding_bytes(sequence, tp, element_bytes)

    def decoding_bytes(self, sequence: int, tp: int = 1, element_bytes: float = 2) -> int:
        """What one sequence's next token moves of a cache. A state is read and written."""
        if self.kind == "linear":
            return 2 * self.cache_bytes(sequence, tp)
        return round(element_bytes * self.span(sequence) * self.cache_width(tp))

    def context_bytes(self, sequence: int, cp: int, tp: int = 1) -> int:
        """What `cp` GPUs gather of a sequence: the keys and values in reach, or their states."""
        if self.kind == "linear":
            return cp * self.cache_bytes(sequence, tp)
        return 2 * min(cp * self.span(sequence), sequence) * self.kv_width(tp)

    def _state(self, tp: int) -> int:
        return self.head_width * self.output_width(tp) if self.kind == "linear" else 0

    def _state_flops(self, tp: int) -> int:
        """The delta rule has three products with the state: by the key, the update, the query."""
        return 3 * 2 * self._state(tp)
