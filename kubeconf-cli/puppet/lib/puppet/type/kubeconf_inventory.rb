# frozen_string_literal: true

require 'puppet/parameter/boolean'

Puppet::Type.newtype(:kubeconf_inventory) do
  @doc = 'Makes a folder of kubeconfigs and certificates match an inventory, with `kubeconf apply`.'

  newparam(:name, namevar: true) do
    desc 'Any title.'
  end

  newparam(:inventory) do
    desc 'The inventory, as a hash. Any part of it may be Sensitive or Deferred.'
  end

  newparam(:hiera) do
    desc 'In place of `inventory`: a hash of the keys that `kubeconf import hiera` reads.'
  end

  newparam(:output_dir) do
    desc "The output folder, in place of the inventory's."
  end

  newparam(:inventory_name) do
    desc "In place of the inventory's `name`, which tells apart inventories that share a folder."
  end

  newparam(:command) do
    desc 'The kubeconf program.'
    defaultto 'kubeconf'
  end

  newparam(:max_delete) do
    desc 'How many kubeconfigs `prune` may delete in one run.'
  end

  newparam(:rotate_key) do
    desc 'Users who get a new key, on every run while they are listed.'
    munge { |users| Array(users) }
  end

  {
    prune: 'Delete the files that have left the inventory.',
    adopt: 'Take over files that this inventory did not write, keeping valid certificates.',
    no_owner: "Ignore the inventory's owners and Unix groups.",
    offline: 'Change servers, CAs, proxies and issuers without first signing in with them.',
    rotate_keys: 'Give every certificate a new key, on every run while this is set.',
  }.each do |flag, text|
    newparam(flag, boolean: true, parent: Puppet::Parameter::Boolean) { desc text }
  end

  newproperty(:files) do
    desc 'Whether the files match the inventory. There is no need to set it.'
    newvalues :current
    defaultto :current

    def retrieve
      count = 0
      provider.plan do |change, path|
        count += 1
        next unless noop

        notice("would #{change}")
        resource.watchers[path]&.planned = true
      end
      count.zero? ? :current : "#{count} to change"
    rescue Puppet::Error
      # A run that is known to fail in part still does the rest.
      raise if noop || count.zero?

      "#{count} to change"
    end

    def sync
      @made = 0
      provider.apply do |change, path|
        @made += 1
        notice(change)
        resource.watchers[path]&.changed!
      end
    end

    def change_to_s(*)
      "#{@made} changed"
    end
  end

  validate do
    raise Puppet::Error, 'give one of `inventory` and `hiera`' if self[:inventory].nil? == self[:hiera].nil?
  end

  autorequire(:file) { [self[:output_dir], self[:command]].grep(String) }

  # The catalog's kubeconf_file resources, by path.
  def watchers
    @watchers ||= catalog.resources.grep(Puppet::Type.type(:kubeconf_file)).to_h { |file| [file[:path], file] }
  end

  # Puppet unwraps an attribute that is Sensitive as a whole, and warns unless it is a property.
  def set_sensitive_parameters(names)
    data = names & %i[inventory hiera output_dir inventory_name]
    data.each { |name| parameter(name).sensitive = true }
    super(names - data)
  end
end
