# frozen_string_literal: true

# loophook's probes. The hash holds those that have fired in this test. To look one up is to fire it.
lambda do |folder|
  # These are taken now, since tests may replace them.
  open = IO.method(:sysopen)
  wrap = IO.method(:for_fd)
  probes = Hash.new do |seen, probe|
    seen[probe] = nil
    file = wrap.call(open.call("#{folder}/hits", 'a'), 'a')
    file.syswrite("#{probe}\t#{$loophook_test}\n")
    file.close
    nil
  rescue StandardError
    seen.delete(probe)
  end
  $loophook_test = ENV.to_hash['LOOPHOOK_TEST'] unless defined?($loophook_test)
  $loophook_mutants = []
  begin
    file = wrap.call(open.call("#{folder}/mutants"))
    $loophook_mutants = file.read.split.map(&:to_i)
    file.close
    probes
  rescue StandardError
    probes
  end
end
