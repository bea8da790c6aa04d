AllCops:
  NewCops: disable
  SuggestExtensions: false
  TargetRubyVersion: 2.6

# Older Rubies cannot parse an endless range, and must get as far as to decline the orders.
Style/SlicingWithRange:
  Enabled: false

# The probes share these with the steering. A constant would show up among the project's own.
Style/GlobalVars:
  AllowedVariables: [$loophook, $loophook_mutants, $loophook_test]
