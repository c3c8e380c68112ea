# frozen_string_literal: true

require_relative '../../../puppet_x/kubeconf/command'

Puppet::Type.type(:kubeconf_inventory).provide(:cli) do
  desc 'Runs `kubeconf plan` and `kubeconf apply`, with the inventory on standard input.'

  # A line for each change that `apply` would make.
  def plan
    check_rivals
    report = JSON.parse(run('plan'))
    report['orphans'].each do |path|
      resource.warning("#{kubeconf.redact(path)} has left the inventory; `prune => true` deletes it")
    end
    lines(report)
  end

  # Yields a line for each change that was made, even if a signer failed.
  def apply(&block)
    run('apply') { |output| lines(JSON.parse(output)).each(&block) }
  end

  # The output folder and the inventory's name. It is nil until they can be known: that resource
  # then reports its own faults, or finds this one as its rival.
  def place
    return if !@inventory && PuppetX::Kubeconf::Input.deferred?(attributes.map { |name| resource[name] })

    folder, name = inventory.values_at('output_dir', 'name')
    [File.absolute_path(folder.to_s, '/'), (name || 'default').to_s] if folder
  rescue Puppet::Error
    nil
  end

  private

  def attributes
    %i[inventory hiera output_dir inventory_name]
  end

  def check_rivals
    inventory # It is this resource's turn, so its Deferred parts may run.
    own = place or return
    others = resource.catalog.resources.grep(resource.class) - [resource]
    rival = others.find { |other| other.provider&.place == own } or return
    raise Puppet::Error, "this and #{rival.ref} would take each other's files for their own; " \
                         'give each inventory of one folder its own `name`, or set `inventory_name`'
  end

  def run(subcommand, &block)
    flags = %i[prune adopt no_owner].select { |flag| resource[flag] }.map { |flag| "--#{flag.to_s.tr('_', '-')}" }
    kubeconf.run(subcommand, '-', '-o', 'json', *flags, stdin: inventory, &block)
  end

  def lines(report)
    report['changes'].map { |it| "#{it['action']} #{kubeconf.redact("#{it['path']}: #{it['reason']}")}" }
  end

  def inventory
    @inventory ||= begin
      given, hiera, output_dir, name = kubeconf.data
      given ||= JSON.parse(kubeconf.run('import', 'hiera', '-', '-o', 'json', stdin: hiera))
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
