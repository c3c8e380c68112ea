# frozen_string_literal: true

require 'json'
require 'open3'
require_relative 'input'

module PuppetX
  module Kubeconf
    # Runs the kubeconf program for one piece of data, whose Sensitive parts reach no message.
    class Command
      def initialize(program, data = nil)
        @program = program
        @input = Input.new(data)
        @warned = []
      end

      def data
        @input.data
      end

      def redact(text)
        @input.redact(text)
      end

      # Returns the standard output. A block gets it first, even if the program then failed.
      def run(*arguments, stdin: data)
        output, messages, status = capture(arguments, JSON.generate(stdin))
        warnings, errors = messages.lines(chomp: true).partition { |line| line.start_with?('warning: ') }
        (warnings - @warned).each { |line| Puppet.warning("kubeconf: #{redact(line.delete_prefix('warning: '))}") }
        @warned |= warnings
        yield output if block_given? && !output.empty?
        return output if status.success?

        # The place is always the one line of JSON, which the user has not seen.
        causes = errors.map { |line| line.sub(/\A(error: )?\s*((standard input|-)(:1)?: |line 1: )?/, '') }
        raise Puppet::Error, "kubeconf #{arguments.first}: #{causes.empty? ? status : redact(causes.join("\n"))}"
      end

      private

      # Puppet's own `execute` takes standard input only from a file, which would put secrets on disk.
      def capture(arguments, stdin)
        *texts, status = Open3.capture3([@program, 'kubeconf'], *arguments, stdin_data: stdin, binmode: true, chdir: '/')
        [*texts.map { |text| text.force_encoding(Encoding::UTF_8).scrub }, status]
      rescue SystemCallError => e
        raise Puppet::Error, "cannot run kubeconf (#{e.message}); install it, or give its path as `command`"
      end
    end
  end
end
