//! Commands that print an inventory made from other tools' data.

use std::path::PathBuf;

use clap::Subcommand;
use kubeconf_core::fleet::import::{self, HieraOptions};
use kubeconf_core::{Result, host};

use crate::output::{self, DocumentFormat};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Import {
    /// From the Hiera files of Wikimedia's deployment server class
    Hiera {
        /// YAML or JSON, or - for standard input; the first file that has a key gives its value
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Sign through this cfssl server, and create no CA
        #[arg(long, value_name = "URL")]
        cfssl: Option<String>,
        /// The file of that server's auth key [default: cfssl.key, beside the inventory]
        #[arg(long, value_name = "FILE", requires = "cfssl")]
        auth_key_file: Option<String>,
        /// The output format
        #[arg(short, long, value_enum, default_value_t)]
        output: DocumentFormat,
    },
    /// From a master or pool pillar of salt-formula-kubernetes
    Pillar {
        /// YAML or JSON, or - for standard input
        file: PathBuf,
        /// Where the formula's certificates are
        #[arg(long, value_name = "DIR", default_value = import::PILLAR_SSL_DIR)]
        ssl_dir: String,
        /// The output format
        #[arg(short, long, value_enum, default_value_t)]
        output: DocumentFormat,
    },
}

impl Import {
    pub fn run(self) -> Result<()> {
        let (imported, format) = match self {
            Self::Hiera { files, cfssl, auth_key_file, output } => {
                let files = files
                    .iter()
                    .map(|file| Ok((host::argument_name(file), host::read_argument(file)?)));
                let files = files.collect::<Result<Vec<_>>>()?;
                let mut options = HieraOptions::default();
                (options.cfssl, options.auth_key_file) = (cfssl, auth_key_file);
                (import::hiera(&files, &options)?, output)
            }
            Self::Pillar { file, ssl_dir, output } => {
                let imported = import::pillar(host::read_argument(&file)?, &ssl_dir);
                (imported.map_err(|error| error.in_file(host::argument_name(&file)))?, output)
            }
        };
        output::warnings(&imported.warnings);
        let text = match format {
            DocumentFormat::Yaml => imported.to_yaml(),
            DocumentFormat::Json => format.render(&imported.inventory)?,
        };
        output::print_unmasked(&text, kubeconf_core::bindings::holds_secret)
    }
}
