# One layer of DeepSeek-V3's experts in decoding, on 144 GPUs with 128 tokens each.
#
# A token goes to 8 experts: 7,168 numbers in FP8 with their scales, and back in BF16.
name: experts-144
ranks: 144
define:
  load: &load [  # assumed: four GPUs have popular experts
    1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.6, 1, 1, 1, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    1, 1, 1, 1, 1, 1.8, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
    1.5, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
ops:
  - {name: dispatch, type: all_to_all, algorithm: dispatch, experts_per_token: 8,
     bytes: 7569408, to_weights: *load}
  - {name: combine, type: all_to_all, algorithm: combine, experts_per_token: 8,
     bytes: 14680064, from_weights: *load}
