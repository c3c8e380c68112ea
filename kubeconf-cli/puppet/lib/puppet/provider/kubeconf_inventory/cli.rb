# frozen_string_literal: true

require_relative '../../../puppet_x/kubeconf/command'

Puppet::Type.type(:kubeconf_inventory).provide(:cli) do
  desc 'Plans and applies through the kubeconf program, with the inventory on standard input.'

  # Yields the line and the path of each change that `apply` would make, even if it would then fail.
  def plan(&block)
    run('plan') do |report|
      report['orphans'].each do |path|
        resource.warning("#{kubeconf.redact(path)} has left the inventory; `prune => true` deletes it")
      end
      each_change(report, &block)
      report['checks']&.each { |check| resource.notice("would first check #{kubeconf.redact(check)}") } if resource.noop?
    end
  end

  # Likewise for each change that was made.
  def apply(&block)
    run('apply') { |report| each_change(report, &block) }
  end

  # What tells this inventory from others. It is nil until that can be known: this resource then
  # reports its own faults, or is the one to find its rival.
  def destination
    return if !@inventory && PuppetX::Kubeconf::Input.deferred?(attributes.map { |name| resource[name] })

    inventory.slice('version', 'output_dir', 'name')
  rescue Puppet::Error
    nil
  end

  private

  def attributes
    %i[inventory hiera output_dir inventory_name]
  end

  def run(call, &block)
    options = %i[prune max_delete adopt no_owner rotate_key rotate_keys offline].to_h { |name| [name, resource[name]] }
    others = resource.catalog.resources.grep(resource.class) - [resource]
    others = others.to_h { |other| [other.ref, other.provider&.destination] }
    kubeconf.call(call, { inventory: inventory, options: options.compact, label: resource.ref, others: others.compact }, &block)
  end

  def each_change(report)
    report['changes'].each { |change| yield "#{change['action']} #{kubeconf.redact("#{change['path']}: #{change['reason']}")}", change['path'] }
  end

  def inventory
    @inventory ||= begin
      given, hiera, output_dir, name = kubeconf.data
      given ||= kubeconf.call('import', { hiera: hiera })
      raise Puppet::Error, '`inventory` must be a hash' unless given.is_a?(Hash)

      given.merge({ 'output_dir' => output_dir, 'name' => name }.compact)
    end
  end

  def kubeconf
    @kubeconf ||= begin
      data = attributes.map do |name|
        resource.parameter(name)&.sensitive ? PuppetX::Kubeconf::Input::Sensitive.new(resource[name]) : resource[name]
      end
      PuppetX::Kubeconf::Command.new(resource[:command], data)
    end
  end
end
