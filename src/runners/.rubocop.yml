AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 2.6

# Older Rubies cannot parse an endless range, and must get as far as to decline the orders.
Style/SlicingWithRange:
  Enabled: false
