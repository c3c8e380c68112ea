//! `kubeconf._native`: the private half of the Python package. It converts types, and nothing else.

mod cache;
mod call;
mod editing;
mod fleet;
mod input;
mod lint;
mod loading;
mod pki;
mod relay;
mod target;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::cache::clear_credential_cache;
    #[pymodule_export]
    use crate::call::describe_fault;
    #[pymodule_export]
    use crate::editing::{Document, edit_files};
    #[pymodule_export]
    use crate::fleet::{
        Job, Status, import_hiera, import_pillar, kube_env, names, written_kubeconfigs,
    };
    #[pymodule_export]
    use crate::input::is_path_option;
    #[pymodule_export]
    use crate::lint::lint;
    #[pymodule_export]
    use crate::loading::{Loaded, default_file, resolve_provider};
    #[pymodule_export]
    use crate::pki::{
        Authority, bundle, certificates, is_issued_by, key_matches, private_key, request, sign,
    };
    #[pymodule_export]
    use crate::relay::{Line, Listener, Relay, finish_saving};
    #[pymodule_export]
    use crate::target::{Target, runtime_folder, system_cas, write_private_file};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
