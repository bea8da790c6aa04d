# frozen_string_literal: true

# Steers RSpec 3.8 and later, which loads this file through SPEC_OPTS.
# It requires nothing, not even json: a gem that is loaded before Bundler has had its say can clash
# with the project's lock file.
module Loophook
  # RSpec's paths start from here, and an example may move elsewhere.
  ROOT = Dir.pwd

  # What orders.rs has written.
  class Orders
    STRING = /"((?:[^"\\]|\\.)*)"/.freeze
    ESCAPES = { 'b' => "\b", 'f' => "\f", 'n' => "\n", 'r' => "\r", 't' => "\t" }.freeze

    def initialize(folder)
      text = File.read(File.join(folder, 'orders.json'), encoding: 'UTF-8')
      @only = strings(text, /"path":\s*#{STRING}/) unless text.match?(/"only":\s*null/)
      @without = strings(text[/"without":\s*\[((?:#{STRING}|[\s,])*)\]/, 1], STRING)
    end

    def chooses?(file)
      @only.nil? || @only.key?(Loophook.real_path(file))
    end

    def leaves_out?(example)
      @without.key?(Loophook.name_of(example))
    end

    private

    def strings(text, pattern)
      text.scan(pattern).to_h { |(string)| [unescape(string), true] }
    end

    def unescape(string)
      string.gsub(/\\(u\h{4}|.)/) do |escape|
        escape.size > 2 ? [escape[2, 4].hex].pack('U') : ESCAPES.fetch(escape[1], escape[1])
      end
    end
  end

  # Listens to RSpec, and writes the lines that report.rs reads.
  class Report
    EVENTS = %i[example_started example_finished example_group_started example_group_finished].freeze
    OUTCOMES = { passed: 'passed', failed: 'failed', pending: 'skipped' }.freeze

    def initialize(folder, orders)
      name = "rspec-#{Process.clock_gettime(Process::CLOCK_REALTIME, :nanosecond)}-#{Process.pid}.jsonl"
      @file = File.open(File.join(folder, 'reports', name), 'ab')
      @file.sync = true
      @orders = orders
      @groups = []
      # An outcome is held until its outermost group ends, since an `after(:context)` may fail it.
      @held = {}.compare_by_identity
    end

    def example_group_started(notification)
      @groups.push(notification.group)
    end

    def example_started(notification)
      Loophook.tell_probes(Loophook.name_of(notification.example))
    end

    def example_finished(notification)
      Loophook.tell_probes('')
      example = notification.example
      # An example with no description has run in spite of the orders: only its matcher names it.
      @held[example] = OUTCOMES[example.execution_result.status] unless @orders.leaves_out?(example)
    end

    def example_group_finished(_notification)
      @groups.pop
      flush if @groups.empty?
    end

    # Fails the examples of the group whose teardown has failed. False if there are none.
    def blame_group
      examples = @held.keys.select { |example| example.example_group.parent_groups.include?(@groups.last) }
      examples.reject { |example| @held[example] == 'skipped' }.each { |example| @held[example] = 'failed' }.any?
    end

    def flush
      @held.each do |example, outcome|
        file = Loophook.real_path(example.metadata[:rerun_file_path])
        write(event: 'test', name: Loophook.name_of(example), file: file, outcome: outcome)
      end
      @held.clear
    end

    def write(fields)
      pairs = fields.map do |key, text|
        escaped = text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }
        %("#{key}":"#{escaped}")
      end
      @file.write("{#{pairs.join(',')}}\n")
    end
  end

  # One steered run.
  class Run
    # Signs that a file affects the examples of other files, which share its process.
    REACHES_OTHERS = Regexp.union(
      /^(RSpec\.)?(shared_|configure\b)|^RSpec::Matchers\.|^(class|module|def|include)\b|^[A-Z]\w*\s*=/,
      /\b(fit|fdescribe|fcontext|fexample|fspecify|focus)\b/
    )

    def initialize(folder)
      @orders = Orders.new(folder)
      @report = Report.new(folder, @orders)
      @has_started = @has_crashed = @loads_all = false
    end

    def configure(config)
      config.force(fail_fast: false, only_failures: false)
      config.inclusion_filter.delete(:last_run_status)
      # With fewer files such a filter might match nothing, and RSpec would then drop it.
      @loads_all = config.run_all_when_everything_filtered? && (config.inclusion_filter.rules.keys - [:focus]).any?
    end

    def load_spec(file)
      return yield if @has_started
      return unless @loads_all || @orders.chooses?(file) || reaches_others?(file)

      count = RSpec.world.example_groups.size
      yield
      forget_file(file, count) if RSpec.world.wants_to_quit
    end

    def run_examples(config)
      # An example may start RSpec again in this process.
      return yield if @has_started

      begin
        start(config)
        finish(yield)
      ensure
        @report.flush
      end
    end

    private

    def start(config)
      @has_started = true
      config.fail_if_no_examples = false
      config.reporter.register_listener(@report, *Report::EVENTS)
      Loophook.wrap(config.reporter.singleton_class, :notify_non_example_exception) do |original|
        @has_crashed = true unless @report.blame_group
        original.call
      end
      RSpec.world.all_example_groups.each { |group| group.filtered_examples.select! { |example| runs?(example) } }
    end

    def reaches_others?(file)
      text = File.file?(file) ? File.binread(file) : ''
      text.match?(REACHES_OTHERS) || !text.match?(/\b(describe|feature|context)\b/)
    end

    def runs?(example)
      @orders.chooses?(example.metadata[:rerun_file_path]) && !@orders.leaves_out?(example)
    end

    def forget_file(file, groups_before)
      RSpec.world.wants_to_quit = false
      RSpec.world.example_groups.slice!(groups_before..-1)
      @report.write(event: 'unloaded', name: RSpec::Core::Metadata.relative_path(file))
    end

    def finish(status)
      return status if @has_crashed || RSpec.world.wants_to_quit

      @report.write(event: 'end')
      # Coverage is bound to be too low when only some examples run.
      Loophook.wrap(SimpleCov.singleton_class, :process_result) { 0 } if defined?(SimpleCov)
      0
    end
  end

  def self.steer(run, config)
    wrap(config.singleton_class, :load_spec_files) do |original|
      run.configure(config)
      original.call
    end
    wrap(config.singleton_class, :load_file_handling_errors) do |original, method, file|
      method == :load ? run.load_spec(file, &original) : original.call
    end
    wrap(RSpec::Core::Runner, :run_specs) { |original| run.run_examples(config, &original) }
  end

  # Calls the block in place of a method, with a proc that calls the method, and its arguments.
  def self.wrap(owner, name)
    wrapper = Module.new
    wrapper.define_method(name) { |*arguments| yield(proc { super(*arguments) }, *arguments) }
    owner.prepend(wrapper)
  end

  # Names the running test, or none, to the probes of this process and of those that it starts.
  def self.tell_probes(test)
    $loophook_test = ENV['LOOPHOOK_TEST'] = test.delete("\0")
    $loophook.clear if defined?($loophook)
  end

  def self.name_of(example)
    example.full_description.dup.force_encoding('UTF-8').scrub[/.*/].rstrip
  end

  def self.real_path(file)
    file = File.expand_path(file, ROOT)
    (File.exist?(file) ? File.realpath(file) : file).force_encoding('UTF-8')
  end
end

# The programs that the examples start are not steered.
folder = ENV.delete('LOOPHOOK_STEERING')
if folder && RUBY_VERSION >= '2.6' && RSpec::Core::Configuration.private_method_defined?(:load_file_handling_errors)
  Loophook.steer(Loophook::Run.new(folder), RSpec.configuration)
end
