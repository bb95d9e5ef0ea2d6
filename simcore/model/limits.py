"""The stated limits of a job. `docs/formats.md` lists them for users."""

MAX_RANKS = 4096
MAX_REPEAT = 1_000_000
MAX_OPS_PER_RANK = 2_000_000  # in one iteration, with blocks written out
MAX_TIMINGS = 250_000_000  # operations over all ranks and iterations; 16 bytes each
MAX_BYTES = 2**50  # of one operation
MAX_JITTER = 10
MAX_TIME_PS = 2**61  # 26 days; the sum of three such times still fits the clock
