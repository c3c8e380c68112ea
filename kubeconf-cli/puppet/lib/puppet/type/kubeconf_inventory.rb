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

  {
    prune: 'Delete the files that have left the inventory.',
    adopt: 'Take over files that this inventory did not write, keeping valid certificates.',
    no_owner: "Ignore the inventory's owners and groups.",
  }.each do |flag, text|
    newparam(flag, boolean: true, parent: Puppet::Parameter::Boolean) { desc text }
  end

  newproperty(:files) do
    desc 'Whether the files match the inventory. There is no need to set it.'
    newvalues :current
    defaultto :current

    def retrieve
      changes = provider.plan
      changes.each { |change| notice("would #{change}") } if noop
      changes.empty? ? :current : "#{changes.size} to change"
    end

    def sync
      @made = 0
      provider.apply do |change|
        @made += 1
        notice(change)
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

  # Puppet unwraps an attribute that is Sensitive as a whole, and warns unless it is a property.
  def set_sensitive_parameters(names)
    data = names & %i[inventory hiera output_dir inventory_name]
    data.each { |name| parameter(name).sensitive = true }
    super(names - data)
  end
end
