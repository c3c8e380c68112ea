# frozen_string_literal: true

require 'json'

module PuppetX
  module Kubeconf
    # Puppet's data as plain JSON, and the means to keep its Sensitive parts out of messages.
    class Input
      Sensitive = Puppet::Pops::Types::PSensitiveType::Sensitive

      # In a message or a file name, punctuation may have been escaped or replaced.
      PUNCTUATION = /(?:\\u\{\h+\}|\\[nrt0]|[^[:alnum:]])+/.freeze
      WORD_START = /(?<![[:alnum:]])|(?<=\\[nrt0])/.freeze

      attr_reader :data

      # Whether some part of `value` is a Deferred that has yet to run.
      def self.deferred?(value)
        case value
        when Sensitive then deferred?(value.unwrap)
        when Array, Hash then value.to_a.any? { |item| deferred?(item) }
        else value.respond_to?(:resolve)
        end
      end

      def initialize(data)
        @secrets = []
        @data = plain(data, false)
      end

      def redact(text)
        @pattern ||= Regexp.union(@secrets.uniq.sort_by { |secret| -secret.size }.map { |secret| pattern(secret) })
        text.gsub(@pattern, '[redacted]')
      end

      private

      def plain(value, secret)
        case value
        when Sensitive then plain(value.unwrap, true)
        when Array then value.map { |item| plain(item, secret) }
        when Hash then value.to_h { |key, item| [plain(key, secret), plain(item, secret)] }
        when nil, :undef then nil
        when true, false then value
        else
          # Puppet resolves a lazy Deferred only where it is an attribute's whole value.
          return plain(value.resolve, secret) if value.respond_to?(:resolve)

          scalar(value).tap { |plain| @secrets << plain.to_s if secret && plain != '' }
        end
      end

      def scalar(value)
        return value if value.is_a?(Numeric)

        text = (value.respond_to?(:binary_buffer) ? value.binary_buffer : value.to_s).dup
        return text if text.force_encoding(Encoding::UTF_8).valid_encoding?

        raise Puppet::Error, 'kubeconf takes text in UTF-8, and a value is not'
      end

      def pattern(secret)
        words = secret.scan(/[[:alnum:]]+/)
        return secret if words.empty?

        /#{WORD_START}#{words.join(PUNCTUATION.to_s)}(?![[:alnum:]])/i
      end
    end
  end
end
