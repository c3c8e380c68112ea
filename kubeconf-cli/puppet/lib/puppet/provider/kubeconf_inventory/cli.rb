# frozen_string_literal: true

require_relative '../../../puppet_x/kubeconf/command'

Puppet::Type.type(:kubeconf_inventory).provide(:cli) do
  desc 'Runs `kubeconf plan` and `kubeconf apply`, with the inventory on standard input.'

  # A line for each change that `apply` would make.
  def plan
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

  private

  def run(subcommand, &block)
    flags = %i[prune adopt no_owner].select { |flag| resource[flag] }.map { |flag| "--#{flag.to_s.tr('_', '-')}" }
    kubeconf.run(subcommand, '-', '-o', 'json', *flags, stdin: inventory, &block)
  end

  def lines(report)
    report['changes'].map { |it| "#{it['action']} #{kubeconf.redact("#{it['path']}: #{it['reason']}")}" }
  end

  def inventory
    @inventory ||= begin
      given, hiera, output_dir = kubeconf.data
      given ||= JSON.parse(kubeconf.run('import', 'hiera', '-', '-o', 'json', stdin: hiera))
      raise Puppet::Error, '`inventory` must be a hash' unless given.is_a?(Hash)

      given.merge({ 'output_dir' => output_dir }.compact)
    end
  end

  def kubeconf
    @kubeconf ||= begin
      data = %i[inventory hiera output_dir].map do |name|
        resource.parameter(name)&.sensitive ? PuppetX::Kubeconf::Input::Sensitive.new(resource[name]) : resource[name]
      end
      PuppetX::Kubeconf::Command.new(resource[:command], data)
    end
  end
end
